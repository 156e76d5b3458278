// Keeping a component supplied with the answer to a request that changes.
import { useEffect, useRef, useState } from "preact/hooks";
import { ask, type Pending, type Request } from "./link";

export interface Answer<T> {
  /** The latest, which stays while the next is on its way so that nothing flickers. */
  value?: T;
  error?: string;
  stale: boolean;
}

interface Settled<T> {
  key: string;
  value?: T;
  error?: string;
}

function settle<T>(key: string, pending: Pending<T>): Promise<Settled<T>> {
  return pending.answer.then(
    (value) => ({ key, value }),
    (error: Error) => ({ key, error: error.message }),
  );
}

/** For what follows a drag: one request at a time, and always the newest next. */
export function useQuickAnswer<T>(request: Request): Answer<T> {
  const key = JSON.stringify(request);
  const [settled, setSettled] = useState<Settled<T>>({ key: "" });
  const busy = useRef(false);
  if (!busy.current && settled.key !== key) {
    busy.current = true;
    void settle(key, ask<T>(request)).then((next) => {
      busy.current = false;
      setSettled(next);
    });
  }
  return { ...settled, stale: settled.key !== key };
}

/** For what runs a guest or reads a whole trace: it waits for a pause, and cancels the last. */
export function useSlowAnswer<T>(
  request: Request | null,
  pauseMs: number,
  fetch: (request: Request) => Pending<T> = ask,
): Answer<T> {
  const key = request ? JSON.stringify(request) : "";
  const [settled, setSettled] = useState<Settled<T>>({ key: "" });
  useEffect(() => {
    if (!request) return setSettled({ key });
    let wanted = true;
    let pending: Pending<T> | undefined;
    const timer = setTimeout(() => {
      pending = fetch(request);
      void settle(key, pending).then((next) => wanted && setSettled(next));
    }, pauseMs);
    return () => {
      wanted = false;
      clearTimeout(timer);
      pending?.cancel();
    };
  }, [key]);
  return { ...settled, stale: settled.key !== key };
}
