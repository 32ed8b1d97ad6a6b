/**
 * The API's types. `npm run types` generates them from the server's OpenAPI description, and `npm run check` runs it.
 * Times are ISO 8601 on the server's clock. A trip's dates and times of day are those of its destination.
 */

import type * as Api from "../generated/api";

export type * from "../generated/api";

export type ApprovalResponse = Api.ApprovalBody["answer"];
export type PermissionDecision = NonNullable<Api.TaskAction["decision"]>;
export type ErasureReason = Api.ErasureItem["reason"];
export type TextSpan = Api.HighlightedHit["highlights"][number];
export type PixelBox = Omit<Api.WordBox, "text">;
export type Coordinates = Pick<Api.MapPin, "lat" | "lon">;
/** The fields that a trip's stop and a map pin share. */
export type NamedPlace = Pick<Api.MapPin, "place" | "name" | "local_name" | "category">;
