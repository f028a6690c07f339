export { connectFleet, type Fleet } from './fleet.js';
export type { FleetOptions } from './redis-connection.js';
export type { FleetBudget, FleetBudgetOptions } from './redis-budget.js';
export { startWorker, type FleetWorker, type WorkerOptions } from './worker.js';
export { redisSessionStore, type RedisSessionStore, type RedisSessionStoreOptions } from './redis-session-store.js';
