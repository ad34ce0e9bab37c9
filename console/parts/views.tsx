import { type ReactNode, useState } from "react";
import { Segments } from "./controls.js";
import { count } from "./format.js";

/** A card's switch between its plain view, which comes first, and its raw one. */
export function useRawView(title: string, plain: string, raw: string): [isRaw: boolean, control: ReactNode] {
  const [view, setView] = useState(plain);
  const choices = [plain, raw].map((each) => [each, each] as const);
  return [
    view === raw,
    <Segments key={title} label={`${title} view`} value={view} choices={choices} onChange={setView} />,
  ];
}

/** The start of a long list, and a button that shows more of it. */
export function useFirstOf<Item>(items: Item[], first: number): [shown: Item[], control: ReactNode] {
  const [room, setRoom] = useState(first);
  const control = items.length > room && (
    <button type="button" className="button" onClick={() => setRoom(room * 5)}>
      Show more of {count(items.length)}
    </button>
  );
  return [items.slice(0, room), control];
}
