// A picture of one thing, with what leads to it on the left and what it leads to on the right.

import { type Child, fill } from "../../dom";

export interface Spoke {
  name: string;
  about: string;
  /** How it is related, such as "calls". */
  relation: string;
  /** The graph is not sure of the edge. */
  doubtful?: boolean;
  href?: string;
  source?: string;
}

export interface Side {
  title: string;
  spokes: Spoke[];
  /** What to say when it has none. */
  none: string;
}

/** The height of a spoke and its gap, as in graph.css. */
const rowHeight = 54;
const [firstShown, moreShown] = [10, 30];

function Box({ spoke }: { spoke: Spoke }): HTMLElement {
  const label = [<b>{spoke.name}</b>, <span class="muted small">{spoke.about}</span>];
  return (
    <li class={`spoke ${spoke.href ? "" : "outside"}`} title={`${spoke.name}\n${spoke.about}`}>
      {spoke.href ? (
        <a class="label" href={spoke.href} data-item>
          {label}
        </a>
      ) : (
        <span class="label">{label}</span>
      )}
      <span class="small relation">
        <span class="muted">{spoke.doubtful ? `possibly ${spoke.relation}` : spoke.relation}</span>
        {spoke.source && (
          <a href={spoke.source} aria-label={`Source of ${spoke.name}`}>
            source
          </a>
        )}
      </span>
    </li>
  );
}

/** Curves between the middle of one edge and each row on the other. They stretch, so nothing is measured. */
function Curves({ spokes, inward }: { spokes: Spoke[]; inward: boolean }): HTMLElement {
  const height = spokes.length * rowHeight;
  return (
    <svg class="curves" viewBox={`0 0 64 ${height}`} height={height} aria-hidden="true">
      {spokes.map((spoke, i) => {
        const [near, far] = [height / 2, (i + 0.5) * rowHeight];
        const [from, to] = inward ? [far, near] : [near, far];
        return [
          <path class={spoke.doubtful ? "doubtful" : ""} d={`M0 ${from}C32 ${from} 26 ${to} 58 ${to}`} />,
          <path class="tip" d={`M57 ${to - 4}l7 4l-7 4z`} />,
        ];
      })}
    </svg>
  );
}

function Wing({ side, inward }: { side: Side; inward: boolean }): HTMLElement {
  const wing = <section class={`wing ${inward ? "inward" : "outward"}`} aria-label={side.title} />;
  const show = (limit: number) => {
    const spokes = side.spokes.slice(0, limit);
    const more = () => {
      show(limit + moreShown);
      wing.querySelectorAll("li")[limit]?.querySelector("a")?.focus();
    };
    fill(
      wing,
      <h2>
        {side.title} <span class="muted">{side.spokes.length}</span>
      </h2>,
      spokes.length === 0 ? (
        <p class="muted none">{side.none}</p>
      ) : (
        [
          <ul>
            {spokes.map((spoke) => (
              <Box spoke={spoke} />
            ))}
          </ul>,
          <Curves spokes={spokes} inward={inward} />,
        ]
      ),
      side.spokes.length > limit && (
        <button type="button" onclick={more}>
          Show more of {side.spokes.length}
        </button>
      ),
    );
  };
  show(firstShown);
  return wing;
}

export function Star({ left, right, children }: { left: Side; right: Side; children: Child }): HTMLElement {
  return (
    <div class="star">
      <Wing side={left} inward />
      <div class="card centre stack tight">{children}</div>
      <Wing side={right} inward={false} />
    </div>
  );
}
