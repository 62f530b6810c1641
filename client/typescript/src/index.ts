export { Client } from "./client.js";
export type { ClientOptions, Id, Mended, Turn } from "./client.js";
export * from "./errors.js";
export type { CallOptions } from "./exchange.js";
export type { Answer, Body, Query, Schemas } from "./routes.js";
