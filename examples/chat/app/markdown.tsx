import type { ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';

// react-markdown shows HTML as text, and empties an unsafe address such as `javascript:`.
const Link = ({ href, children }: { href?: string | undefined; children?: ReactNode }) =>
  href ? (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  ) : (
    children
  );

const COMPONENTS: Components = {
  a: Link,
  // An image that loaded by itself would hand its address, and whatever the model put in it, to a stranger.
  img: ({ src, alt }) => <Link href={src}>Image: {alt || src}</Link>,
  // A wide table scrolls by itself, also from the keyboard.
  table: ({ children }) => (
    <div className="table" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
};

export const Markdown = ({ text }: { text: string }) => (
  <div className="markdown">
    <ReactMarkdown remarkPlugins={[remarkGfm]} components={COMPONENTS}>
      {text}
    </ReactMarkdown>
  </div>
);
