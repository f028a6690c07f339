// What is known of each agent's next request before it is made, and so the most that it can cost. All of it is pure.
import { LARGEST_CONTEXT_TOKENS, priceCeiling, worstCaseUsd, type Price } from '../budget/worst-case.js';
import type { Frame } from '../events/claude-event.js';
import type { ModelUsage, ResultEvent } from '../events/schemas/result.js';
import { textOf } from '../events/text-of.js';
import type { HookInput } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import { agentOf, isFromModel, MAIN } from './request-signs.js';
import type { UserMessage } from './user-message.js';

/** The models and subagents in the reply to `initialize`. */
export interface Catalog {
  readonly models?: readonly { value: string; resolvedModel?: string; description?: string }[];
  readonly agents?: readonly { name: string; model?: string }[];
}

/** The settings that can put a price above the list. */
export interface Rates {
  readonly fastMode?: boolean | undefined;
  readonly modelPricing?:
    { readonly multiplier?: number; readonly overrides?: Readonly<Record<string, Partial<Price>>> } | undefined;
}

/** The reply to `get_context_usage`. */
interface ContextSummary {
  readonly model?: string;
  readonly totalTokens?: number;
}

interface NextRequest {
  /** The model, or each one that it may turn out to be. */
  readonly models: readonly string[];
  readonly inputTokens: number;
  /** What skills may add to that, until a response shows it. */
  readonly skillTokens?: number;
}

export interface Forecast {
  readonly catalog: Catalog;
  readonly rates: Rates;
  /** By agent, or by the id of a tool call that makes a request of its own. */
  readonly agents: Readonly<Record<string, NextRequest>>;
  /** The models that `Agent` calls have asked for. The gate of a subagent does not say which call started it. */
  readonly askedModels: readonly string[];
  /** The longest input of an `Agent` call so far, or of the prompt last sent. */
  readonly promptTokens: number;
  /** By model, how many times its assumed price the CLI has been seen to charge. */
  readonly markups: Readonly<Record<string, number>>;
}

export const NO_FORECAST: Forecast = {
  catalog: {},
  rates: {},
  agents: {},
  askedModels: [],
  promptTokens: 0,
  markups: {},
};

const UNKNOWN: NextRequest = { models: ['unknown'], inputTokens: LARGEST_CONTEXT_TOKENS };

/** For the reminders and listings that the CLI adds to a request. */
const ADDED_TOKENS = 8000;
/** For a subagent's own instructions and tools. */
const SUBAGENT_TOKENS = 40_000;
/** Before the first response, the size of the context is only the CLI's estimate. */
const ESTIMATE_FACTOR = 1.5;

/** For the pages that a search or a fetch reads, the files of `@path`, or a skill. */
const READ_TOKENS = 200_000;
/** The most that fast mode has cost, in times the list price. Only Opus has it. */
const FAST_FACTOR = 6;

/** No token is shorter than a byte. */
const tokensIn = (content: unknown): number => Buffer.byteLength(JSON.stringify(content) ?? '');

const nextOf = ({ agents }: Forecast, agent: string): NextRequest => agents[agent] ?? UNKNOWN;

const withNext = (forecast: Forecast, agent: string, changes: Partial<NextRequest>): Forecast => ({
  ...forecast,
  agents: { ...forecast.agents, [agent]: { ...nextOf(forecast, agent), ...changes } },
});

const sizeOf = ({ inputTokens, skillTokens = 0 }: NextRequest): number => inputTokens + skillTokens;

const grown = (forecast: Forecast, agent: string, tokens: number): Forecast =>
  withNext(forecast, agent, { inputTokens: nextOf(forecast, agent).inputTokens + tokens });

/** The full id that an alias stands for, without a suffix such as `[1m]`. */
const resolved = ({ models = [] }: Catalog, name: string): string =>
  (models.find(({ value }) => value === name)?.resolvedModel ?? name).replace(/\[.*]$/, '');

/** The model of an agent's next request, or the likeliest. */
export const modelOf = (forecast: Forecast, agent: string): string =>
  resolved(forecast.catalog, nextOf(forecast, agent).models[0] ?? '');

/** The CLI gives prices only as display text, such as `$2/$10 per Mtok`. Where it names two tiers, the higher counts. */
function listPrice(catalog: Catalog, model: string): Price {
  const listed = (catalog.models ?? [])
    .filter(({ value }) => resolved(catalog, value) === model)
    .flatMap(({ description = '' }) => [...description.matchAll(/\$(\d[\d.]*)\/\$(\d[\d.]*)/g)]);
  if (listed.length === 0) return priceCeiling(model);
  const highest = (group: number): number => Math.max(...listed.map((match) => Number(match[group])));
  return { input: highest(1), output: highest(2) };
}

/** The list price, raised where the settings say. The CLI may ignore those, so they never lower it. */
function assumedPrice({ catalog, rates: { fastMode, modelPricing } }: Forecast, model: string): Price {
  const list = listPrice(catalog, model);
  const overrides = Object.entries(modelPricing?.overrides ?? {})
    .filter(([id]) => id.includes(model) || model.includes(id))
    .map(([, price]) => price);
  const speedFactor = fastMode && model.includes('opus') ? FAST_FACTOR : 1;
  const highest = (part: keyof Price): number =>
    Math.max(list[part] * speedFactor, ...overrides.map((price) => price[part] ?? 0)) *
    Math.max(modelPricing?.multiplier ?? 1, 1);
  return { input: highest('input'), output: highest('output') };
}

/** The most that an agent's next request can cost, on whichever model ends up serving it. */
export function maxUsdOf(forecast: Forecast, agent: string, options: Options): number {
  const { catalog, markups } = forecast;
  const next = nextOf(forecast, agent);
  const overridden = options.extraBody?.max_tokens;
  const size = {
    inputTokens: Math.min(sizeOf(next) + ADDED_TOKENS, LARGEST_CONTEXT_TOKENS),
    outputTokens: typeof overridden === 'number' ? overridden : options.maxOutputTokens,
  };
  const models = [...next.models, options.fallbackModel ?? []].flat().map((name) => resolved(catalog, name));
  return Math.max(...models.map((model) => worstCaseUsd(assumedPrice(forecast, model), size) * (markups[model] ?? 1)));
}

export const withPrompt = (forecast: Forecast, { content, isLiteral }: UserMessage): Forecast => ({
  ...forecast,
  promptTokens: tokensIn(content) + (!isLiteral && textOf(content).includes('@') ? READ_TOKENS : 0),
});

/** No gate shows how long a skill is, or which model it names for its agent or for a subagent of its own. */
function withSkills(forecast: Forecast, agent: string, count: number): Forecast {
  const withUnknown = (models: readonly string[]): string[] => [...new Set([...models, ...UNKNOWN.models])];
  const next = { models: withUnknown(nextOf(forecast, agent).models), skillTokens: count * READ_TOKENS };
  return { ...withNext(forecast, agent, next), askedModels: withUnknown(forecast.askedModels) };
}

/** At a prompt, whose gate names no model and follows whatever a resume, a rewind or `setModel` has changed. */
export function withSummary(forecast: Forecast, { model, totalTokens }: ContextSummary, options: Options): Forecast {
  return withNext(forecast, MAIN, {
    models: [model ?? options.model ?? 'default'],
    inputTokens: totalTokens === undefined ? UNKNOWN.inputTokens : totalTokens * ESTIMATE_FACTOR,
    skillTokens: 0,
  });
}

function subagentModels({ catalog, agents, askedModels }: Forecast, type: string, forced?: string): string[] {
  const definition = catalog.agents?.find(({ name }) => name === type);
  const inherited = Object.values(agents).flatMap(({ models }) => models);
  const own = definition ? (definition.model ?? 'inherit') : 'unknown';
  const models = [forced ?? [], own === 'inherit' ? inherited : own, askedModels].flat(2);
  return models.length > 0 ? [...new Set(models)] : [...UNKNOWN.models];
}

/** Takes in what a gate says of the request that it holds. `forcedModel` is the one that all subagents are set to use. */
export function atGate(before: Forecast, input: HookInput, forcedModel?: string): Forecast {
  const agent = agentOf(input);
  const { model } = input as { model?: string };
  const forecast = model ? withNext(before, agent, { models: [model] }) : before;
  switch (input.hook_event_name) {
    case 'UserPromptSubmit': {
      const prompted = grown(forecast, agent, Math.max(tokensIn(input.prompt), forecast.promptTokens));
      return /^\s*\//.test(input.prompt) ? withSkills(prompted, agent, 1) : prompted;
    }
    case 'PostToolBatch': {
      const answered = grown(forecast, agent, tokensIn(input.tool_calls));
      const skills = input.tool_calls.filter(({ tool_name }) => tool_name === 'Skill');
      return skills.length > 0 ? withSkills(answered, agent, skills.length) : answered;
    }
    case 'SubagentStart':
      // A fork, or a subagent that is taken up again, starts with a history.
      return withNext(forecast, agent, {
        models: subagentModels(forecast, input.agent_type, forcedModel),
        inputTokens:
          SUBAGENT_TOKENS +
          forecast.promptTokens +
          Math.max(0, ...[MAIN, agent].flatMap((each) => forecast.agents[each] ?? []).map(sizeOf)),
      });
    default:
      return forecast;
  }
}

/** Takes in a tool call that is about to run. */
export function atToolCall(forecast: Forecast, call: HookInput<'PreToolUse'>): Forecast {
  const { tool_name, tool_input } = call;
  // One that forks starts its subagent before the batch ends.
  if (tool_name === 'Skill') return withSkills(forecast, agentOf(call), 1);
  if (tool_name !== 'Agent' && tool_name !== 'Task') return forecast;
  const asked = typeof tool_input.model === 'string' && tool_input.model !== 'inherit' ? [tool_input.model] : [];
  return {
    ...forecast,
    askedModels: [...new Set([...forecast.askedModels, ...asked])],
    promptTokens: Math.max(forecast.promptTokens, tokensIn(tool_input)),
  };
}

/** Takes in a call of a tool that asks the model itself, at worst the model of the agent that called it. */
export const atWebCall = (forecast: Forecast, call: HookInput<'PreToolUse'>): Forecast =>
  withNext(forecast, call.tool_use_id, { models: nextOf(forecast, agentOf(call)).models, inputTokens: READ_TOKENS });

export function without(forecast: Forecast, agent: string): Forecast {
  if (!(agent in forecast.agents)) return forecast;
  const others = Object.entries(forecast.agents).filter(([each]) => each !== agent);
  return { ...forecast, agents: Object.fromEntries(others) };
}

export function observeForecast(forecast: Forecast, frame: Frame): Forecast {
  if (isFromModel(frame)) {
    const { usage } = frame.message;
    if (!usage || (frame.parent_tool_use_id && agentOf(frame) === MAIN)) return forecast;
    const inputTokens =
      (usage.input_tokens ?? 0) + (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0);
    return withNext(forecast, agentOf(frame), {
      inputTokens: inputTokens + (usage.output_tokens ?? 0),
      skillTokens: 0,
    });
  }
  if (frame.type === 'stream_event' && frame.event.type === 'message_delta') {
    return grown(forecast, MAIN, frame.event.usage?.output_tokens ?? 0);
  }
  if (frame.type !== 'system') return forecast;
  if (frame.subtype === 'init') return withNext(forecast, MAIN, { models: [frame.model] });
  return frame.subtype === 'model_fallback' ? withNext(forecast, MAIN, { models: [frame.fallback_model] }) : forecast;
}

function markupOf(price: Price, usage: ModelUsage): number {
  const inputTokens = usage.inputTokens + usage.cacheCreationInputTokens + usage.cacheReadInputTokens / 10;
  const assumedUsd = worstCaseUsd(price, { inputTokens, outputTokens: usage.outputTokens });
  return assumedUsd > 0 ? Math.max(usage.costUSD / assumedUsd, 1) : 1;
}

/** Learns from a turn's exact figures where the CLI charges more than was assumed. */
export function withResult(forecast: Forecast, { modelUsage = {} }: ResultEvent): Forecast {
  const markups = Object.entries(modelUsage).map(([name, usage]) => {
    const model = resolved(forecast.catalog, name);
    return [model, markupOf(assumedPrice(forecast, model), usage)] as const;
  });
  return { ...forecast, markups: { ...forecast.markups, ...Object.fromEntries(markups) } };
}
