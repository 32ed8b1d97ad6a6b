/** The library's messages advise someone at a terminal. Where the app has a control of its own, it names that. */

const INSTEAD = Object.entries({
  "Add something with `stilltrue add` or `stilltrue remember`.": "Add files under Settings, or tell it something.",
  "Store a longer text with `stilltrue add`.": "Add a longer text as a file, under Settings.",
  " Add it with --date-order dmy or --date-order mdy, or set time.date_order.": "",
  "run `stilltrue config set time.date_order dmy` (or mdy)": "choose which under Settings, General",
  "Give --me with one of": "Give your name as one of",
  "Leave out --learn.": "Turn off “Learn facts”.",
  "a format that `stilltrue add --help` lists": "a format that stilltrue reads",
  'give both, as in --subject "Red line" --attribute status': "say both what it is about and what it tells",
  "Pick the part with --select (CSS, or a path into JSON) or --line WORDS.": "Give the part of the page to take.",
  " `stilltrue watch --list` shows them.": "",
  "name the URL to `stilltrue watch` again": "watch it again",
  "If no import is running, run `stilltrue reindex --missing`.": "That goes on in the background.",
  "`stilltrue facts` lists them": "Facts lists them",
  "`stilltrue facts --retired` lists them": "Facts lists them",
  "`stilltrue changes` lists them": "Changes lists them",
  "`stilltrue changes` lists what has.": "Changes lists what has.",
  "`stilltrue changes` downloads it.": "Opening Changes downloads it.",
  " `stilltrue chats` lists them. Leave the chat out to start a new one.": "",
  "Use `stilltrue chat --incognito` to hold one open.": "Start a new chat.",
  " `stilltrue tasks show` lists its files.": "",
  " `stilltrue lock` changes that.": "",
  "use a passphrase with `stilltrue lock`": "lock with a passphrase",
  "`stilltrue models` lists them, and `models use NAME` picks one.": "Name one under Settings, Models.",
  "Run `stilltrue config set model.name NAME`.": "Name one under Settings, Models.",
  "Run `stilltrue config set model.base_url ADDRESS`.": "Give it under Settings, Models.",
  "Run `stilltrue trip add` with its name first.": "Add it under Trips first, with “New trip”.",
  "`stilltrue trip refresh` fetches it.": "Refresh the trip to fetch it.",
  "`stilltrue trip watch` adds an official page.": "Watch an official page under the trip's Advice.",
  ': `stilltrue remember "I have an Irish passport."`': " in the chat, as in “I have an Irish passport.”",
  "run `stilltrue sync --repair`": "use “Check and repair”",
  "run `stilltrue sync --new-passphrase`": "change the passphrase",
  "`stilltrue sync --new-passphrase` writes": "Changing the passphrase writes",
  "Run `stilltrue sync --off`, then give --remote again.": "Stop syncing, and then set it up again.",
});

export const reworded = (text: string) =>
  INSTEAD.reduce((told, [advice, instead]) => told.replace(advice, instead), text).replace(
    /with `stilltrue trip watch \S+ URL`/,
    "under the trip's Advice",
  );
