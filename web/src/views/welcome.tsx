import { DropZone, ImportJobList, useImportJobs } from "../components/imports";
import { useTitle } from "../routing";
import { showExample } from "../session";

export function Welcome() {
  useTitle("Welcome");
  const { jobs, start } = useImportJobs();
  const isDone = jobs.every((job) => job.report ?? job.error);
  const hasAny = jobs.some((job) => job.report?.added ?? job.done);
  return (
    <div class="page welcome">
      <h1>A memory that knows what is still true</h1>
      <p class="lead">
        Give it what you read, wrote and said. It answers with the source of every claim, and notices when a fact has
        been replaced. It all stays in one encrypted file on this computer.
      </p>
      <DropZone start={start} />
      <ImportJobList jobs={jobs} />
      <div class="actions">
        {hasAny && isDone && (
          <a class="button primary" href="/">
            Ask your first question
          </a>
        )}
        <button onClick={() => showExample(true)}>Try it on a made-up example</button>
        <a class="button" href="/settings/sources">
          Watch a folder
        </a>
        <a class="button" href="/screen">
          Record the screen
        </a>
      </div>
      <p class="quiet">
        It needs no account and no language model. The first time, it downloads a 23 MB model for searching by meaning.
      </p>
    </div>
  );
}
