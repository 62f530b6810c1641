/** The API's types, by method and path. `schema.ts` is generated from the OpenAPI schema at each build. */

import type { components, paths } from "./schema.js";

export type Schemas = components["schemas"];
export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

type Routes = { [Full in keyof paths as Full extends `/api/v1${infer Path}` ? Path : never]: paths[Full] };
type Operation<M extends Method, P> = P extends keyof Routes
  ? NonNullable<Routes[P][Lowercase<M> & keyof Routes[P]]>
  : never;
type Json<Holder> = Holder extends { content: { "application/json": infer Value } } ? Value : undefined;

/** The paths that take a method. */
export type Path<M extends Method> = { [P in keyof Routes]: [Operation<M, P>] extends [never] ? never : P }[keyof Routes];

export type Body<M extends Method, P> =
  Operation<M, P> extends { requestBody?: infer Given } ? Json<NonNullable<Given>> : never;

export type Query<M extends Method, P> =
  Operation<M, P> extends { parameters: { query?: infer Given } } ? NonNullable<Given> : never;

export type Answer<M extends Method, P> =
  Operation<M, P> extends { responses: infer ByStatus } ? Json<ByStatus[keyof ByStatus & (200 | 201 | 202 | 204)]> : never;

/** The names in a path's braces. */
export type Params<P> = P extends `${string}{${infer Name}}${infer Rest}` ? Record<Name, string> & Params<Rest> : unknown;

export type ListPath = { [P in Path<"GET">]: Answer<"GET", P> extends { next: unknown } ? P : never }[Path<"GET">];
export type Listed<P> = Answer<"GET", P> extends { results: (infer Result)[] } ? Result : never;
