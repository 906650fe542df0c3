// Keeps drafts and chats in this browser, apart for each principal. The server keeps neither.

import { session } from "./session";

type Shelf = "draft" | "chat";

let database: Promise<IDBDatabase> | undefined;

/** A change to the shape of what is stored needs a new version here, and an upgrade that converts the old. */
function open(): Promise<IDBDatabase> {
  database ??= new Promise((resolve, reject) => {
    const request = indexedDB.open("fathom", 1);
    request.onupgradeneeded = () => request.result.createObjectStore("kept");
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
  return database;
}

async function transact<T>(mode: IDBTransactionMode, act: (store: IDBObjectStore) => IDBRequest<T>): Promise<T> {
  const transaction = (await open()).transaction("kept", mode);
  const request = act(transaction.objectStore("kept"));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** An array sorts after every string. */
function below(...prefix: string[]): IDBKeyRange {
  return IDBKeyRange.bound([session.subject, ...prefix], [session.subject, ...prefix, []]);
}

export function read<T>(shelf: Shelf, id: string): Promise<T | undefined> {
  return transact<T>("readonly", (store) => store.get([session.subject, shelf, id])).catch(() => undefined);
}

export function readAll<T>(shelf: Shelf): Promise<T[]> {
  return transact<T[]>("readonly", (store) => store.getAll(below(shelf))).catch(() => []);
}

/** Resolves to whether the browser took it. */
export function write(shelf: Shelf, id: string, value: unknown): Promise<boolean> {
  return transact("readwrite", (store) => store.put(value, [session.subject, shelf, id])).then(
    () => true,
    () => false,
  );
}

export async function remove(shelf: Shelf, id: string): Promise<void> {
  await transact("readwrite", (store) => store.delete([session.subject, shelf, id]));
}

export async function removeAll(): Promise<void> {
  await transact("readwrite", (store) => store.delete(below()));
}
