/** A chat's questions and answers, including the answer in progress. */

import { Fragment, type ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { ErrorMessage, Spinner } from "../components/states";
import type { Conversation } from "./conversation";
import { AnswerFooter, AnswerView, AnswerSteps, UnstoredAnswer } from "./answer";

interface Props {
  chat?: string;
  conversation: Conversation;
  isShown: boolean;
  onAsk: (question: string) => void;
  /** Shown above the first question. */
  children?: ComponentChildren;
}

export function Thread({ chat, conversation, isShown, onAsk, children }: Props) {
  const { messages, pending, latest, isBusy } = conversation;
  const answer = !pending && latest?.text === messages.at(-1)?.text ? latest : undefined;
  const thread = useRef<HTMLDivElement>(null);
  useEffect(() => {
    [...(thread.current?.querySelectorAll(".question") ?? [])].at(-1)?.scrollIntoView({ block: "start" });
  }, [messages.length, pending?.question, isShown]);
  const MessageView = chat ? AnswerView : UnstoredAnswer;
  return (
    <div class="thread" ref={thread}>
      {children}
      {conversation.isLoading && <Spinner />}
      {conversation.error && (
        <ErrorMessage
          error={
            conversation.error.status === 404
              ? new Error("This chat is not here. It may have been erased.")
              : conversation.error
          }
        />
      )}
      {messages.map((message, index) =>
        message.role === "user" ? (
          <Fragment key={index}>
            <p class="question" dir="auto">
              {message.text}
            </p>
            {messages[index + 1]?.role !== "assistant" && <p class="quiet">Its answer was stopped or erased.</p>}
          </Fragment>
        ) : (
          <div key={index} class="answer">
            {answer && index === messages.length - 1 && <AnswerSteps events={answer.trace} />}
            <MessageView
              text={message.text}
              blocks={message.blocks}
              sources={message.sources}
              answer={index === messages.length - 1 ? answer : undefined}
            />
            {answer && index === messages.length - 1 && <AnswerFooter answer={answer} />}
          </div>
        ),
      )}
      {pending && (
        <>
          <p class="question" dir="auto">
            {pending.question}
          </p>
          <div class="answer">
            <AnswerSteps events={pending.events} isLive={isBusy} />
            {pending.end ? (
              <UnstoredAnswer text={pending.text} sources={[]} />
            ) : (
              <AnswerView text={pending.text} sources={[]} />
            )}
            {pending.end === "stopped" && <p class="quiet">Stopped.</p>}
            {pending.end instanceof Error && <ErrorMessage error={pending.end} />}
            {pending.end && (
              <div class="actions">
                <button onClick={() => onAsk(pending.question)}>Ask again</button>
              </div>
            )}
          </div>
        </>
      )}
      <QuestionButtons questions={answer?.follow_ups ?? []} onAsk={onAsk} />
      <p class="unseen" role="status">
        {isBusy
          ? "Looking for an answer."
          : chat
            ? answer?.text.replace(/ ?\[\[\w+\]\]|[*`#]/g, "")
            : answer && "Answered."}
      </p>
    </div>
  );
}

export function QuestionButtons({ questions, onAsk }: { questions: string[]; onAsk: (question: string) => void }) {
  return (
    <div class="questions" hidden={!questions.length}>
      {questions.map((question) => (
        <button key={question} onClick={() => onAsk(question)}>
          {question}
        </button>
      ))}
    </div>
  );
}
