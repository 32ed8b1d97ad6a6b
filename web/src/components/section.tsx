import type { ComponentChildren } from "preact";

export function Section({
  title,
  about,
  children,
}: {
  title: string;
  about?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section class="card stack">
      <div class="heading">
        <h2>{title}</h2>
        {about && <p class="quiet">{about}</p>}
      </div>
      {children}
    </section>
  );
}
