/** The API's results about trips. Dates are YYYY-MM-DD and times of day HH:MM, both at the destination. */

import type { Fact, TripNotice } from "../../types";

export interface Coordinates {
  lat: number;
  lon: number;
}

export interface DestinationCandidate extends Coordinates {
  name: string;
  label: string;
}

export interface Destination extends DestinationCandidate {
  places: number;
  as_of: string | null;
  is_online: boolean;
}

export interface TravelFetchReport {
  source: string;
  about: string;
  as_of: string | null;
  added: number;
  changed: number;
  confirmed: number;
  retracted: number;
  error: string | null;
  notes: string[];
}

export interface StopReason {
  text: string;
  facts: string[];
}

export interface StopAlert {
  problem: string | null;
  changes: TripNotice[];
  replacement: TripStop | null;
}

/** What a stop and a pin have in common. */
export interface NamedPlace {
  place: string;
  name: string;
  local_name: string | null;
  category: string;
}

export interface TripStop extends NamedPlace, Coordinates {
  start: string;
  end: string;
  role: "sight" | "lunch" | "dinner" | "break";
  travel: { mode: "walk" | "ride"; km: number; minutes: number } | null;
  reasons: StopReason[];
  cautions: StopReason[];
  flag: StopAlert | null;
}

export interface TripCalendarEvent {
  title: string;
  start: string;
  end: string;
  chunk: string;
}

export interface TripDay {
  date: string;
  destination: string;
  stops: TripStop[];
  events: TripCalendarEvent[];
  walk_km: number;
}

export interface NamedLocation extends Coordinates {
  name: string;
  place: string | null;
}

export interface TripLeg {
  destination: string;
  country: string | null;
  start: string;
  days: number;
  base: NamedLocation | null;
  see: NamedLocation[];
  skip: NamedLocation[];
}

export interface Trip {
  id: string;
  name: string;
  start: string;
  end: string;
  legs: TripLeg[];
  days: TripDay[];
  warnings: string[];
  preferences: Fact[];
  advice: Fact[];
  notices: TripNotice[];
  credit: string;
  notes: string[];
}

export interface TripSummary {
  id: string;
  name: string;
  start: string;
  end: string;
  destinations: string[];
  notices: number;
}

export interface MapPin extends NamedPlace, Coordinates {
  group: "sight" | "food" | "station" | "lodging" | "other";
  tier: Fact["tier"];
  retired: boolean;
}

export interface TripMap {
  pins: MapPin[];
  more: number;
  has_tiles: boolean;
}

export interface DemoTourState {
  step: number;
  steps: number;
  text: string;
  next: string | null;
  trip: string | null;
  chat: string | null;
}
