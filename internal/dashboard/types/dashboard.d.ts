// The types that the JSDoc comments in ../static use. tools/apitypes generates the namespace Api.

/** VNode describes an element. */
interface VNode {
  tag: string;
  props: Props;
  children: Child[];
}

/** A child that is false, null, undefined or "" is left out. */
type Child = VNode | string | number | false | null | undefined | Child[];

/** Props are an element's attributes and event handlers. */
interface Props {
  key?: string | number;
  class?: string | false | null;
  onclick?: (event: MouseEvent) => unknown;
  onchange?: (event: Event & { target: HTMLInputElement }) => unknown;
  oninput?: (event: Event & { target: HTMLInputElement }) => unknown;
  onkeydown?: (event: KeyboardEvent & { target: HTMLTextAreaElement }) => unknown;
  onsubmit?: (event: SubmitEvent & { target: HTMLFormElement }) => unknown;
  [attribute: string]: unknown;
}

type QueryValue = string | number | boolean | null | undefined;
type Query = Record<string, QueryValue | QueryValue[]>;

interface App {
  draw(): void;
  refresh(): Promise<void>;
  signIn(token: string): void;
  signOut(why?: string): void;
}

interface Page<Data = unknown> {
  title: string;
  /** load fetches the view's data. The signal aborts when the page is left or hidden. */
  load(signal: AbortSignal): Promise<Data>;
  view(data: Data, status: Api.Status): Child;
  /** drawn is called after each render. */
  drawn?(): void;
}

/** A phone leaves out the columns of the kind "wide". */
interface Column<Row> {
  head: string;
  cell: (row: Row) => Child;
  width?: string;
  kind?: string;
}

interface GetReplies {
  audit: Api.AuditPage;
  chain: Api.Chain;
  job: Api.JobDetail;
  jobs: Api.JobPage;
  partitions: Api.PartitionPage;
  pools: Api.Pools;
  runs: Api.RunPage;
  status: Api.Status;
  timeline: Api.Timeline;
  triggers: Api.TriggerPage;
  why: Api.Why;
}

type GetReply<Path> = Path extends keyof GetReplies ? GetReplies[Path] : Path extends `runs/${string}/output` ? Api.Output : Api.Run;

interface PostReplies {
  backfill: Api.Backfill;
  cancel: Api.Result;
  pause: Api.Result;
  rerun: Api.Rerun;
  resume: Api.Result;
  standby: Api.Result;
  trigger: Api.Triggered;
}
