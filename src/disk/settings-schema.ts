import * as z from 'zod';
import { jsonObject } from '../events/schemas/open.js';

const keys = (names: string, type: z.ZodType): [string, z.ZodType][] =>
  names.split(/\s+/).map((name) => [name, type.optional()]);

const list = z.array(z.unknown());
const MODES = ['default', 'manual', 'acceptEdits', 'plan', 'auto', 'dontAsk', 'bypassPermissions'] as const;

const permissions = z.object({
  allow: list.optional(),
  deny: list.optional(),
  ask: list.optional(),
  defaultMode: z.enum(MODES).optional(),
  additionalDirectories: z.array(z.string()).optional(),
});

/** The keys for which a value of the wrong type makes the CLI ignore the whole file. A test holds them to the CLI. */
export const settingsSchema = z.object(
  Object.fromEntries([
    ...keys('permissions', permissions),
    ...keys('sandbox', z.object({ enabled: z.boolean().optional() })),
    ...keys(
      `advisorModel agent apiKeyHelper attributionProject autoMemoryDirectory autoUpdatesChannel awsAuthRefresh
      awsCredentialExport claudeMd customHeadersHelper daemonColdStart defaultShell defaultView disableAutoMode
      disableDeepLinkRegistration downloadsMirrorUrl feedbackDrafts gcpAuthRefresh language managedSourcesBehavior
      minimumVersion model otelHeadersHelper outputStyle parentSettingsBehavior plansDirectory pluginTrustMessage
      prUrlTemplate processWrapper proxyAuthHelper requiredMaximumVersion requiredMinimumVersion timeZone tui
      workflowSizeGuideline`,
      z.string(),
    ),
    ...keys(
      `agentPushNotifEnabled allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp allowManagedHooksOnly
      allowManagedMcpServersOnly allowManagedPermissionRulesOnly allowNestedModelAccessUnderForceLogin
      alwaysThinkingEnabled autoCompactEnabled autoContinueAtUsageLimit autoDreamEnabled autoMemoryEnabled
      autoScrollEnabled autoUploadSessions bashEditDiffEnabled channelsEnabled disableAgentView disableAllHooks
      disableArtifact disableBundledSkills disableClaudeAiConnectors disableCommandPluginSources
      disableRemoteControl disableReplyCheck disableSideloadFlags disableSkillShellExecution
      disableWindowsBashCommandSplit disableWorkflows emojiCompletionEnabled enableAllProjectMcpServers
      enableArtifact enableWorkflows enforceAvailableModels fastMode fastModePerSessionOptIn
      fileCheckpointingEnabled forceRemoteSettingsRefresh idleCompaction includeCoAuthoredBy includeGitInstructions
      inputNeededNotifEnabled isolatePeerMachines precomputeCompactionEnabled prefersReducedMotion
      promptSuggestionEnabled remoteControlAtStartup respectGitignore respondToBashCommands
      showClearContextOnPlanAccept showMessageTimestamps showThinkingSummaries showTurnDuration
      skipAutoPermissionPrompt skipDangerousModePermissionPrompt skipWebFetchPreflight spinnerTipsEnabled
      switchModelsOnFlag syncClaudeAiPlugins syncClaudeAiSkills syntaxHighlightingDisabled
      terminalProgressBarEnabled terminalTitleFromRename todoFeatureEnabled useAutoModeDuringPlan verbose
      voiceEnabled wheelScrollAccelerationEnabled workflowKeywordTriggerEnabled wslInheritsWindowsSettings`,
      z.boolean(),
    ),
    ...keys(
      `cleanupPeriodDays desktopSessionCleanupPeriodDays feedbackSurveyRate skillListingBudgetFraction
      skillListingMaxDescChars`,
      z.number(),
    ),
    ...keys(
      `allowedChannelPlugins allowedHttpHookUrls availableModels blockedMarketplaces claudeMdExcludes
      companyAnnouncements disabledMcpjsonServers enabledMcpjsonServers fallbackModel httpHookAllowedEnvVars
      pluginSuggestionMarketplaces sshConfigs strictKnownMarketplaces`,
      list,
    ),
    ...keys(
      `autoMode enabledPlugins env fileSuggestion modelOverrides pluginConfigs remote skillOverrides spinnerVerbs
      statusLine voice worktree`,
      jsonObject,
    ),
  ]),
);
