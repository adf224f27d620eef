// Tracks the tasks that `client.close()` stops: those of the client, and of the clients derived from it by `with`.
import type { Cursor } from '../cursor/cursor.ts';
import { createPrestoError } from '../errors.ts';

/** `createError` is a factory because each statement adds its own fields to the error. */
type CloseCallback = (createError: () => Error) => Promise<void>;

interface Task {
  scope: CloseScope;
  close: CloseCallback;
}

/** Shared by a client and all its derived clients, so that the cost of adding a task is independent of the depth. */
interface ScopeTree {
  tasks: Set<Task>;
  hasClosedScope: boolean;
}

export class CloseScope {
  readonly #parent?: CloseScope;
  readonly #tree: ScopeTree;
  #isClosed = false;

  constructor(parent?: CloseScope) {
    this.#parent = parent;
    this.#tree = parent ? parent.#tree : { tasks: new Set(), hasClosedScope: false };
  }

  throwIfClosed(): void {
    if (this.#tree.hasClosedScope && this.#hasMatchingAncestor((scope) => scope.#isClosed))
      throw createClientClosedError();
  }

  /** Registers a task that `close()` must stop. Disposing the result unregisters the task. */
  addTask(close: CloseCallback): Disposable {
    const task = { scope: this, close };
    this.#tree.tasks.add(task);
    return { [Symbol.dispose]: () => this.#tree.tasks.delete(task) };
  }

  addCursor(cursor: Cursor): void {
    const registration = this.addTask((createError) => cursor.close(createError()));
    cursor.addListener(() => {
      if (!cursor.isOpen) registration[Symbol.dispose]();
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#tree.hasClosedScope = true;
    const tasks = this.#tree.tasks;
    const listOwnTasks = (): Task[] =>
      [...tasks].filter(({ scope }) => scope.#hasMatchingAncestor((ancestor) => ancestor === this));
    // Repeat, because a statement that is being stopped may have opened a transaction, which adds a task.
    for (let remaining = listOwnTasks(); remaining.length; remaining = listOwnTasks()) {
      await Promise.all(remaining.map((task) => task.close(createClientClosedError).then(() => tasks.delete(task))));
    }
  }

  /** Returns true if this scope or one of its ancestors satisfies `predicate`. */
  #hasMatchingAncestor(predicate: (scope: CloseScope) => boolean): boolean {
    if (predicate(this)) return true;
    for (let ancestor = this.#parent; ancestor; ancestor = ancestor.#parent) if (predicate(ancestor)) return true;
    return false;
  }
}

function createClientClosedError(): Error {
  return createPrestoError('CLIENT_CLOSED', 'the client is closed');
}
