const PATHS = {
  ask: "M5 5h14a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1h-8l-4 4v-4H5a1 1 0 0 1-1-1V6a1 1 0 0 1 1-1z",
  do: "M13 3.5L5 13.5h6l-1 7 9-10.5h-6.5z",
  ended: "M12 9a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM12 11a1 1 0 1 0 0 2 1 1 0 0 0 0-2z",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5L20 20",
  facts: "M4 7l2 2 3-4M4 16l2 2 3-4M13 7.5h7M13 16.5h7",
  changes: "M4 8h15M15.5 4.5L19 8l-3.5 3.5M20 16H5M8.5 12.5L5 16l3.5 3.5",
  projects: "M8 7.5L3.5 12 8 16.5M16 7.5l4.5 4.5-4.5 4.5M13.5 5l-3 14",
  settings: "M4 7h9M17 7h3M15 4.5v5M4 17h3M11 17h9M9 14.5v5",
  screen: "M4 5h16a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1V6a1 1 0 0 1 1-1zM12 16v4M8 20h8",
  trips: "M9 5L3.5 7v12L9 17l6 2 5.5-2V5L15 7zM9 5v12M15 7v12",
  on: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM12 9a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM12 10.7a1.3 1.3 0 1 0 0 2.6 1.3 1.3 0 0 0 0-2.6zM12 12h0",
  off: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM6.5 17.5l11-11",
  paused: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM10 9v6M14 9v6",
  resting: "M19.5 14.5A8 8 0 1 1 9.5 4.5a7 7 0 0 0 10 10z",
  warning: "M12 4l9 15.5H3zM12 10v4M12 16.8h0",
  back: "M14.5 6l-6 6 6 6",
  forward: "M9.5 6l6 6-6 6",
  close: "M6 6l12 12M18 6L6 18",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M8 8h8v8H8z",
  add: "M12 5v14M5 12h14",
  drop: "M12 4v11M7.5 10.5L12 15l4.5-4.5M4 16v3a1 1 0 0 0 1 1h14a1 1 0 0 0 1-1v-3",
  edit: "M5 19l1-4L16 5l3 3L9 18zM14 7l3 3",
  erase: "M5 7h14M10 7V4h4v3M7 7l1 13h8l1-13",
  less: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  again: "M19.5 12a7.5 7.5 0 1 1-2.4-5.5M17.5 3v4h-4",
  base: "M4 11.5L12 4.5l8 7M6.5 10v9.5h11V10",
  calendar: "M5 6h14v13H5zM5 10.5h14M9 4v3M15 4v3",
  chats: "M4 7h16M4 12h16M4 17h10",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface ButtonProps {
  name: IconName;
  label: string;
  /** Makes the button inactive but still focusable. A disabled button would lose the focus. */
  isAtEnd?: boolean;
  onClick: () => void;
}

export function IconButton({ name, label, isAtEnd, onClick }: ButtonProps) {
  return (
    <button
      type="button"
      class="bare"
      aria-label={label}
      title={label}
      aria-disabled={isAtEnd}
      onClick={isAtEnd ? undefined : onClick}
    >
      <Icon name={name} />
    </button>
  );
}
