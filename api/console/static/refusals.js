// Why the server would refuse a request, given a stack's pulse. Each gives null if it would not.

import { isBusy } from "./format.js";

const PROTECTED = "The stack is protected from deletion.";

export function ofPlanning({ status }) {
  if (status === "DELETE_COMPLETE") return "The stack is deleted.";
  if (status.startsWith("DELETE")) return "The stack is being deleted.";
  if (isBusy(status)) return "An operation is in progress.";
  return status.startsWith("SUSPEND") ? "The stack is suspended." : null;
}

export const ofChecking = ofPlanning;
export const ofDeleting = (pulse) => (pulse.protected ? PROTECTED : null);
export const ofProtecting = ({ status }) => (status === "DELETE_IN_PROGRESS" ? "The stack is being deleted." : null);

export function ofRetrying(pulse) {
  if (pulse.status === "SNAPSHOT_FAILED") return "A snapshot is not retried. Take another.";
  return pulse.status === "DELETE_FAILED" ? ofDeleting(pulse) : null;
}
