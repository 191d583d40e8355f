import type { Fleet } from '../fleet/fleet.ts';
import { isRecord } from '../system/collections.ts';
import { HOUR } from '../system/time.ts';
import { readConfig } from './config.ts';
import { mainLoginNames, type ProposedSettings } from './credentials.ts';
import { fallbackRoutes, providerName } from './providers.ts';
import { hermesHost } from './gateway/host.ts';
import type { HermesHome } from './home.ts';
import { asFields, asList, asText, asTime, type Fields } from './values.ts';

export const AUTH_FILE = 'auth.json';

/** How long Hermes rests a key when the provider names no time. */
const DEFAULT_REST_MS = HOUR;

/** One provider's OAuth login, or its pool of keys. */
export interface Login {
  provider: string;
  kind: 'login' | 'pool';
  state: 'ok' | 'expired' | 'exhausted';
  keys?: number;
  since?: number;
  /** The provider's words, which may hold a secret. */
  error?: string;
  /** The HTTP status that exhausted a pool. */
  status?: unknown;
  refreshTokens: string[];
}

export function readLogins(home: HermesHome): Login[] {
  const file = asFields(home.json(AUTH_FILE));
  const logins = Object.entries(asFields(file.providers)).map(([name, state]) => toLogin(name, asFields(state)));
  const pools = Object.entries(asFields(file.credential_pool)).map(([name, keys]) =>
    toPool(name, asList(keys).filter(isRecord)),
  );
  return [...logins, ...pools.filter(({ keys }) => keys !== 0)];
}

/** The logins that the agent is set up to use. Only the `main` one answers its chats, so a `side` one is no outage. */
export function usedLogins(
  fleet: Fleet,
  home: HermesHome,
  proposed?: ProposedSettings,
): (Login & { use: 'main' | 'side'; home: HermesHome })[] {
  const { defaultHome } = hermesHost(fleet);
  const own = home.once(readLogins).map((login) => ({ home, ...login }));
  // A profile borrows from the default home what it has none of.
  const borrowed = defaultHome
    .once(readLogins)
    .filter(({ provider }) => !own.some((login) => login.provider === provider))
    .map((login) => ({ home: defaultHome, ...login }));
  if (own.length + borrowed.length === 0) return [];
  const main = mainLoginNames(fleet, home, proposed) ?? own.map(({ provider }) => provider);
  const { settings } = home.once(readConfig);
  const sideRoutes = [...Object.values(asFields(settings.auxiliary)), settings.delegation, ...fallbackRoutes(settings)];
  const side = sideRoutes.map((route) => providerName(asText(asFields(route).provider) ?? ''));
  return [...own, ...borrowed]
    .filter(({ provider }) => main.includes(provider) || side.includes(provider))
    .map((login) => ({ use: main.includes(login.provider) ? 'main' : 'side', ...login }));
}

function toLogin(provider: string, state: Fields): Login {
  const refreshTokens = [state, asFields(state.tokens)].flatMap(refreshTokenOf);
  const login: Login = { provider, kind: 'login', state: 'ok', refreshTokens };
  const failure = asFields(state.last_auth_error);
  if (failure.relogin_required !== true) return login;
  // Hermes keeps the error after a new login.
  const failedAt = asTime(failure.at);
  const renewedAt = Math.max(asTime(state.last_refresh) ?? 0, asTime(state.obtained_at) ?? 0);
  if (failedAt !== undefined && renewedAt > failedAt) return login;
  return { ...login, state: 'expired', since: failedAt, error: asText(failure.message) };
}

function toPool(provider: string, keys: Fields[]): Login {
  const pool: Login = {
    provider,
    kind: 'pool',
    state: 'ok',
    keys: keys.length,
    refreshTokens: keys.flatMap(refreshTokenOf),
  };
  if (!keys.every((key) => wasRefused(key) || isResting(key))) return pool;
  const example = keys.find((key) => !wasRefused(key)) ?? keys.at(-1) ?? {};
  return {
    ...pool,
    state: keys.every(wasRefused) ? 'expired' : 'exhausted',
    since: asTime(example.last_status_at),
    error: asText(example.last_error_message),
    status: example.last_error_code,
  };
}

function wasRefused(key: Fields): boolean {
  return key.last_status === 'dead' || (key.last_status === 'exhausted' && key.last_error_code === 401);
}

/** A key stays marked as exhausted after its rest, until Hermes next picks it. */
function isResting(key: Fields): boolean {
  if (key.last_status !== 'exhausted') return false;
  const restsUntil = asTime(key.last_error_reset_at) ?? (asTime(key.last_status_at) ?? Infinity) + DEFAULT_REST_MS;
  return Date.now() < restsUntil;
}

function refreshTokenOf(holder: Fields): string[] {
  const token = asText(holder.refresh_token);
  return token ? [token] : [];
}
