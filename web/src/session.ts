/**
 * The login token, example mode and theme. They are in web storage, as a cookie would go to every port of 127.0.0.1.
 */

export const isInExample = () => sessionStorage.getItem("example") !== null;

export function showExample(isShown: boolean, at = "/") {
  if (isShown) sessionStorage.setItem("example", "");
  else sessionStorage.removeItem("example");
  location.assign(at);
}

export const bearerHeader = () => ({ Authorization: `Bearer ${localStorage.getItem("token") ?? ""}` });

export function credentials(): Record<string, string> {
  return isInExample() ? { ...bearerHeader(), "X-Stilltrue-Example": "1" } : bearerHeader();
}

/** Stores the token from the URL's fragment, or exchanges the fragment's one-time code for the token. */
export async function logIn() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const code = fragment.get("code");
  let token = fragment.get("token");
  if (!token && !code) return;
  history.replaceState(null, "", location.pathname + location.search);
  if (code) {
    const headers = { "Content-Type": "application/json" };
    const reply = await fetch("/login", { method: "POST", headers, body: JSON.stringify({ code }) });
    token = reply.ok ? ((await reply.json()) as string) : null;
  }
  if (token && /^[\w-]+$/.test(token)) localStorage.setItem("token", token);
}

export type Theme = "system" | "light" | "dark";

export const theme = () => (localStorage.getItem("theme") ?? "system") as Theme;

export function setTheme(chosen: Theme) {
  localStorage.setItem("theme", chosen);
  document.documentElement.dataset.theme = chosen;
}
