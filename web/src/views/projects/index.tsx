/** The Projects view: the list of code projects, or the one that `?scope=` names. */

import { withQuery } from "../../api";
import { EmptyState, MessageText, WhenLoaded } from "../../components/states";
import { useApiData } from "../../data";
import { formatCount } from "../../format";
import { useRoute, useTitle } from "../../routing";
import "../../styles/projects.css";
import type { ProjectSummary } from "../../types";
import { Activity, Project } from "./project";

export function Projects() {
  useTitle("Projects");
  const { scope } = useRoute().values;
  return scope ? <Project key={scope} scope={scope} /> : <ProjectList />;
}

function ProjectList() {
  const loaded = useApiData<ProjectSummary[]>("/projects");
  return (
    <div class="page">
      <div class="heading">
        <h1>Projects</h1>
        <p class="quiet">What your coding assistants are told about each project.</p>
      </div>
      <WhenLoaded loaded={loaded}>
        {(projects) =>
          projects.length ? (
            <ul class="rows is-framed">
              {projects.map((project) => (
                <ProjectRow key={project.scope} project={project} />
              ))}
            </ul>
          ) : (
            <EmptyState title="No projects yet">
              <MessageText text="Run `stilltrue mcp install` in a terminal, and then talk to your assistant in a project's folder. The rules and decisions that you state there appear here." />
            </EmptyState>
          )
        }
      </WhenLoaded>
    </div>
  );
}

function ProjectRow({ project }: { project: ProjectSummary }) {
  return (
    <li class="project-row">
      <div class="value">
        <a href={withQuery("/projects", { scope: project.scope })}>{project.scope}</a>
        <Activity project={project} />
      </div>
      <div class="standing">
        {project.in_doubt > 0 && <span class="tag is-warning">{project.in_doubt} in doubt</span>}
        {!project.is_capturing && <span class="tag">Capture off</span>}
        {formatCount(project.rules, "rule")} · {formatCount(project.decisions, "decision")}
      </div>
    </li>
  );
}
