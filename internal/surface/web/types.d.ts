// Types for the page's JSDoc comments. Those of the API are made from the Go types
// by `npm run types`, so the page cannot drift from the server unnoticed.
import type { components, paths } from "./openapi.js";

type Json<Content> = Content extends { "application/json": infer Body } ? Body : never;

declare global {
  /** A Go type by its name, such as Go<"run.Result">. */
  type Go<Name extends keyof components["schemas"]> = components["schemas"][Name];

  /** A task's route, without /v1/. */
  type Route = { [Path in keyof paths]: Path extends `/v1/${infer Name}` ? (paths[Path] extends { post: object } ? Name : never) : never }[keyof paths];
  type RequestOf<Name extends Route> = Json<NonNullable<paths[`/v1/${Name}`]["post"]["requestBody"]>["content"]>;
  type ResultOf<Name extends Route> = Json<paths[`/v1/${Name}`]["post"]["responses"][200]["content"]>;

  /** What h() takes as content. Strings become text; null, undefined and false are left out. */
  type Child = Node | string | number | null | undefined | false | Child[];

  interface JSON {
    rawJSON(text: string): object;
    parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): any;
  }
}
