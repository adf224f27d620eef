// Queries `system.runtime` on servers that lack `/v1/cluster` or `/v1/node`.
import type * as api from 'presto-stream-client';
import { PrestoError } from '../errors.ts';

type QueryClient = Pick<api.Client, 'query'>;

interface ClusterNode {
  uri: string;
  nodeId: string;
  nodeVersion: string;
  coordinator: boolean;
  state: string;
}

// Overrides the user's `parsers`, which must not change the results of these queries.
const WIRE_VALUE_OPTIONS = {
  values: 'wire',
  parsers: { varchar: String, boolean: (text: string) => text === 'true' },
} as const;

export async function fallBackIfNotFound<T>(request: Promise<T>, runFallback: () => Promise<T>): Promise<T> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof PrestoError && error.response_code === 404) return runFallback();
    throw error;
  }
}

export async function queryRuntimeNodes(client: QueryClient, onlyFailed: boolean): Promise<ClusterNode[]> {
  const query = 'SELECT http_uri, node_id, node_version, coordinator, state FROM system.runtime.nodes';
  const { rows } = await client.query<[string, string, string, boolean, string]>({
    query,
    rowMode: 'array',
    ...WIRE_VALUE_OPTIONS,
  });
  const nodes = rows.map(([uri, nodeId, nodeVersion, coordinator, state]) => ({
    uri,
    nodeId,
    nodeVersion,
    coordinator,
    state,
  }));
  return nodes.filter((node) => !onlyFailed || ['inactive', 'invalid', 'gone'].includes(node.state));
}

export async function queryRuntimeCluster(client: QueryClient): Promise<Record<string, number>> {
  const activeNodes = (await queryRuntimeNodes(client, false)).filter((node) => node.state === 'active');
  const query = "SELECT query_id, state FROM system.runtime.queries WHERE state NOT IN ('FINISHED', 'FAILED')";
  const { rows, queryId } = await client.query({ query, ...WIRE_VALUE_OPTIONS });
  const otherQueries = rows.filter((row) => row.query_id !== queryId);
  const queuedQueries = otherQueries.filter((row) => row.state === 'QUEUED').length;
  const activeCoordinators = activeNodes.filter((node) => node.coordinator).length;
  return {
    runningQueries: otherQueries.length - queuedQueries,
    queuedQueries,
    activeCoordinators,
    // On a single-node cluster, the coordinator is also the worker.
    activeWorkers: activeNodes.length - activeCoordinators || activeCoordinators,
  };
}
