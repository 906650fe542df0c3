import { Table } from "../../ui/parts";
import { Empty, Later, More } from "../../ui/states";

export const roles = {
  ROLE_READER: "Reader: search and read",
  ROLE_SOLVER: "Solver: also start and approve runs",
  ROLE_ADMIN: "Admin: also manage",
};

/** A table that is read a page at a time. */
export function listing(
  what: string,
  head: string[],
  advice: string,
  signal: AbortSignal,
  page: (token: string) => Promise<[HTMLElement[], string]>,
): HTMLElement {
  const make = async () => {
    const [rows, token] = await page("");
    const body = <tbody>{rows}</tbody>;
    if (rows.length === 0 && !token) return <Empty title={`There are no ${what}`}>{advice}</Empty>;
    return [<Table label={`The ${what}`} head={head} body={body} />, <More list={body} token={token} next={page} />];
  };
  return <Later what={`Listing the ${what}`} signal={signal} make={make} />;
}
