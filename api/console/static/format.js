// Words for times, numbers and statuses.

let skew = 0;

// Times come from the database's clock, which the browser's may not agree with.
export function setClock(serverSeconds) {
  skew = serverSeconds - Date.now() / 1000;
}

const seconds = (time) => (typeof time === "number" ? time : Date.parse(time) / 1000);
const DATE_STYLE = { dateStyle: "medium", timeStyle: "long" }; // which names the zone
const DATE = new Intl.DateTimeFormat(undefined, DATE_STYLE);
const NUMBER = new Intl.NumberFormat("en");

export const date = (time) => DATE.format(seconds(time) * 1000);
export const number = (value) => NUMBER.format(value);
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function dateIn(timeZone, time) {
  try {
    return new Intl.DateTimeFormat(undefined, { ...DATE_STYLE, timeZone }).format(seconds(time) * 1000);
  } catch {
    return date(time); // the zone is masked, or the browser does not know it
  }
}

export function duration(length) {
  if (length < 0.9995) return `${Math.round(length * 1000)} ms`;
  if (length < 59.95) return `${Number(length.toFixed(1))} s`;
  const whole = Math.round(length);
  const [large, small, size] = whole < 3600 ? ["min", "s", 1] : whole < 86400 ? ["h", "min", 60] : ["d", "h", 3600];
  const [units, perLarge] = [Math.floor(whole / size), large === "d" ? 24 : 60];
  return `${Math.floor(units / perLarge)} ${large}` + (units % perLarge ? ` ${units % perLarge} ${small}` : "");
}

export function relative(time) {
  const ahead = Math.round(seconds(time) - Date.now() / 1000 - skew);
  if (ahead === 0) return "now";
  const length = Math.abs(ahead) < 60 ? Math.abs(ahead) : Math.round(Math.abs(ahead) / 60) * 60;
  return ahead > 0 ? `in ${duration(length)}` : `${duration(length)} ago`;
}

export const isBusy = (status) => status.endsWith("IN_PROGRESS");
export const statusWords = (status) =>
  status === "INIT_COMPLETE" ? "Not started" : sentence(status.toLowerCase().replaceAll("_", " "));

export function tone(status) {
  if (isBusy(status)) return "busy";
  if (status.endsWith("FAILED")) return "bad";
  if (status.startsWith("ROLLBACK")) return "warn";
  return /^(INIT|DELETE|SUSPEND)|SUPERSEDED$/.test(status) ? "idle" : "good";
}

export const valueText = (value) => (typeof value === "string" ? value : JSON.stringify(value ?? null, null, 2));
