// One task outlives a deploy and a crash of its service. service.ts is the part to copy.
//
//   npx tsx examples/restart/main.ts   on a scripted model, in a temporary folder
const [role, folder] = process.argv.slice(2);

if (role === 'serve') {
  process.chdir(folder!);
  await import('./service.js');
} else {
  await import('./deploys.js');
}
