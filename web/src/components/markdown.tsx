/** Renders Markdown as elements, never as HTML. Tags stay text, and no image is loaded. */

import { Marked, type MarkedToken, type Token } from "marked";
import { Fragment, type ComponentChildren } from "preact";
import { isWebAddress } from "../format";

type Cite = (id: string) => ComponentChildren;

const parser = new Marked({
  extensions: [
    {
      name: "citation",
      level: "inline",
      start: (text) => text.indexOf("[["),
      tokenizer(text) {
        const match = /^\[\[((?:chunk|fact|web|query)_\d+)\]\]/.exec(text);
        return match ? { type: "citation", raw: match[0], text: match[1] } : undefined;
      },
    },
  ],
});

export function Markdown({ text, cite }: { text: string; cite: Cite }) {
  return <>{renderTokens(parser.lexer(text), cite)}</>;
}

function renderTokens(tokens: Token[], cite: Cite) {
  return tokens.map((token, index) => (
    <Fragment key={index}>
      {token.type === "citation" ? cite(token.text as string) : renderToken(token as MarkedToken, cite)}
    </Fragment>
  ));
}

function renderToken(token: MarkedToken, cite: Cite): ComponentChildren {
  const inner =
    "tokens" in token && token.tokens ? renderTokens(token.tokens, cite) : "text" in token ? token.text : null;
  switch (token.type) {
    case "paragraph":
      return <p dir="auto">{inner}</p>;
    case "heading":
      return <h2>{inner}</h2>;
    case "strong":
      return <strong>{inner}</strong>;
    case "em":
      return <em>{inner}</em>;
    case "del":
      return <del>{inner}</del>;
    case "codespan":
      return <code>{inner}</code>;
    case "code":
      return <pre>{inner}</pre>;
    case "blockquote":
      return <blockquote>{inner}</blockquote>;
    case "br":
      return <br />;
    case "hr":
      return <hr />;
    case "link":
      // Show the URL, since a page that the model read may have chosen both the URL and the link's text.
      return isWebAddress(token.href) ? (
        <>
          {token.text !== token.href && <>{token.text} </>}
          <a href={token.href} target="_blank" rel="noreferrer">
            {token.href}
          </a>
        </>
      ) : (
        inner
      );
    case "list": {
      const items = token.items.map((item, index) => <li key={index}>{renderTokens(item.tokens, cite)}</li>);
      return token.ordered ? <ol start={token.start || 1}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table":
      return (
        <table>
          <tbody>
            {[token.header, ...token.rows].map((row, index) => {
              const Cell = index ? "td" : "th";
              return (
                <tr key={index}>
                  {row.map((cell, column) => (
                    <Cell key={column}>{renderTokens(cell.tokens, cite)}</Cell>
                  ))}
                </tr>
              );
            })}
          </tbody>
        </table>
      );
    default:
      return inner;
  }
}
