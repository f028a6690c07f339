import { expect } from 'vitest';
import { labelOf } from './label.js';
import type { Timeline } from './marbles.js';

const COLUMN = 104;
const ROW = 76;
const BOX = 52;
const MARGIN = 20;
const PILL = { width: 92, height: 44 };

// The card is opaque, so the picture reads on a page of any colour, whichever scheme the viewer's system asks for.
const STYLE = `
svg { --paper: #fff; --ink: #1f2328; --soft: #59636e; --edge: #d1d9e0; --box: #f6f8fa; --red: #cf222e }
@media (prefers-color-scheme: dark) {
  svg { --paper: #151b23; --ink: #f0f6fc; --soft: #a5aeb8; --edge: #3d444d; --box: #212830; --red: #ff7b72 }
}
text { font: 600 14px system-ui, sans-serif; text-anchor: middle; fill: #1f2328 }
path { fill: none; stroke: var(--ink); stroke-width: 2; stroke-linecap: round; stroke-linejoin: round }
.card { fill: var(--paper); stroke: var(--edge) }
.box { fill: var(--box); stroke: var(--ink); stroke-width: 2 }
.call { font: 600 18px ui-monospace, monospace; fill: var(--ink) }
.pill { stroke: #1f2328; stroke-width: 1.5 }
.kind { font-size: 10.5px; font-weight: 400 }
.note, .name { font-size: 12px; font-weight: 400; fill: var(--soft) }
.name { text-anchor: start }
.error { stroke: var(--red); stroke-width: 3 }
.dashed { stroke: var(--soft); stroke-dasharray: 2 6 }
.unseen .pill { fill: var(--paper); stroke: var(--soft); stroke-dasharray: 3 4 }
.unseen text { fill: var(--soft) } .unseen path { stroke: var(--soft) }
.long { font-size: 12px }
.text { fill: #a8d4ff } .thinking { fill: #dcc5ff } .tool { fill: #ffc999 } .money { fill: #ffe680 }
.good { fill: #a5e8b2 } .bad { fill: #ffb8b8 } .plain { fill: #e2e6ea }
`;

const escaped = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
const text = (style: string, x: number, y: number, content: string) =>
  content && `<text class="${style}" x="${x}" y="${y}">${escaped(content)}</text>`;
const path = (d: string, style = 'line') => `<path class="${style}" d="${d}"/>`;
const rect = (style: string, x: number, y: number, width: number, height: number, radius: number) =>
  `<rect class="${style}" x="${x}" y="${y}" width="${width}" height="${height}" rx="${radius}"/>`;

function drawMark({ notification }: Timeline['marks'][number], x: number, y: number): string {
  if (notification.kind === 'C') return path(`M${x} ${y - 18}v36`);
  if (notification.kind === 'E') {
    return path(`M${x - 10} ${y - 10}l20 20m0 -20l-20 20`, 'error') + text('note', x, y + 28, notification.error.code);
  }
  const [kind, content, tone] = labelOf(notification.value);
  const pill = rect(`pill ${tone}`, x - PILL.width / 2, y - PILL.height / 2, PILL.width, PILL.height, 18);
  return (
    pill + text('kind', x, y - 5, kind) + text(content.length > 8 ? 'long' : 'content', x, y + (kind ? 12 : 5), content)
  );
}

/** Only order is drawn to scale: each frame in which something happens gets the room that its marks need. */
function layOut(timelines: Timeline[], left: number) {
  const frames = new Set(timelines.flatMap(({ from, marks }) => [from, ...marks.map(({ frame }) => frame)]));
  const widthOf = ({ notification }: Timeline['marks'][number]) => ({ N: COLUMN, E: 64, C: 24 })[notification.kind];
  const spans = new Map<number, { start: number; end: number }>();
  const xs = new Map<Timeline['marks'][number], number>();
  let end = left;
  for (const frame of [...frames].sort((a, b) => a - b)) {
    const start = end;
    const groups = timelines.map(({ marks }) => marks.filter((mark) => mark.frame === frame));
    const widths = groups.map((group) => group.reduce((sum, mark) => sum + widthOf(mark), 0));
    end += Math.max(16, ...widths);
    for (const [row, group] of groups.entries()) {
      // An ending that stands alone lines up with the endings of the other rows.
      let x = group[0]?.notification.kind === 'N' ? start : end - widths[row]!;
      for (const mark of group) xs.set(mark, (x += widthOf(mark)) - widthOf(mark) / 2);
    }
    spans.set(frame, { start, end });
  }
  return { spans, xs, right: end + 24 };
}

function draw(call: string, timelines: Timeline[], notes: Record<number, string>): string {
  const left = MARGIN + (timelines.some(({ name }) => name) ? 84 : 0);
  const { spans, xs, right: needed } = layOut(timelines, left);
  const right = Math.max(needed, call.length * 11 + 3 * MARGIN);

  function drawTimeline({ name, from, cutAt = Infinity, marks }: Timeline, y: number): string[] {
    const { start } = spans.get(from)!;
    const cut = spans.has(cutAt) && spans.get(cutAt)!.end - 12;
    const line = cut
      ? [path(`M${start} ${y}H${cut}`), path(`M${cut} ${y}H${right}`, 'dashed'), path(`M${cut} ${y - 30}v60`, 'dashed')]
      : [path(`M${start} ${y}H${right}m-9 -6l9 6l-9 6`)];
    return [
      text('name', MARGIN, y + 4, name),
      ...line,
      cut ? text('name', cut + 6, y - 27, 'unsubscribed') : '',
      from > 0 ? text('name', start, y - 27, notes[from] ?? '') : '',
      ...marks.map((mark) => {
        const drawn = drawMark(mark, xs.get(mark)!, y);
        return mark.frame > cutAt ? `<g class="unseen">${drawn}</g>` : drawn;
      }),
    ];
  }

  const sources = timelines.filter(({ role }) => role === 'source');
  const outputs = timelines.filter(({ role }) => role === 'output');
  const boxTop = MARGIN / 2 + sources.length * ROW + 4;
  const outputTop = boxTop + BOX + 4;
  const [width, height] = [right + MARGIN, outputTop + outputs.length * ROW + MARGIN / 2];
  const parts = [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">`,
    `<title>${escaped(call)}</title>`,
    `<style>${STYLE}</style>`,
    rect('card', 0.5, 0.5, width - 1, height - 1, 8),
    ...sources.flatMap((timeline, row) => drawTimeline(timeline, MARGIN / 2 + (row + 0.5) * ROW)),
    rect('box', MARGIN, boxTop, right - MARGIN, BOX, 4),
    text('call', width / 2, boxTop + BOX / 2 + 6, call),
    ...outputs.flatMap((timeline, row) => drawTimeline(timeline, outputTop + (row + 0.5) * ROW)),
    '</svg>',
  ];
  return `${parts.filter(Boolean).join('\n')}\n`;
}

/**
 * Fails when the operator's picture in diagrams/ is not that of these timelines; `vitest run marbles -u` redraws it.
 * `notes` captions the timelines that start at a given frame.
 */
export function expectDiagram(call: string, timelines: Timeline[], notes: Record<number, string> = {}) {
  const name = /^\w+/.exec(call)![0];
  return expect(draw(call, timelines, notes)).toMatchFileSnapshot(`diagrams/${name}.svg`);
}
