export { connectFleet, type Fleet } from './fleet.js';
export type { FleetOptions } from './link.js';
export type { FleetBudget, FleetBudgetOptions } from './redis-budget.js';
export { startWorker, type FleetWorker, type WorkerOptions } from './worker.js';
