import { EmptyState } from "../../components/states";
import { useRoute, useTitle } from "../../routing";
import { Forget } from "./forget";
import { General } from "./general";
import { Models } from "./models";
import { Privacy } from "./privacy";
import { Sources } from "./sources";
import { Sync } from "./sync";

const SECTIONS = Object.entries({ Sources, Models, Sync, Privacy, Forget, General });

export function Settings() {
  const wanted = useRoute().path.split("/")[2] ?? "sources";
  const [title, Component] = SECTIONS.find(([name]) => name.toLowerCase() === wanted) ?? [];
  useTitle(title ?? "Settings");
  return (
    <div class="page">
      <h1>Settings</h1>
      <nav class="tabs" aria-label="Settings">
        {SECTIONS.map(([name]) => (
          <a key={name} href={`/settings/${name.toLowerCase()}`} aria-current={name === title ? "page" : undefined}>
            {name}
          </a>
        ))}
      </nav>
      {Component ? <Component /> : <EmptyState title="There is no such section" />}
    </div>
  );
}
