// Who is logged in.

import { asApiError, request } from "./api.js";
import { update } from "./screen.js";

/** @type {{isKnown: boolean, login: Login | null, notice: string}} */
export const session = { isKnown: false, login: null, notice: "" };

export function mayChange() {
  return session.login?.role === "admin";
}

export async function resumeSession() {
  try {
    update(session, { login: await request("GET", "session"), isKnown: true });
  } catch (thrown) {
    const error = asApiError(thrown);
    update(session, { isKnown: true, notice: error.status === 401 ? "" : error.message });
  }
}

/** @param {string} user @param {string} password */
export async function logIn(user, password) {
  update(session, { login: await request("POST", "session", { body: { user, password } }), notice: "" });
}

export async function logOut() {
  await request("DELETE", "session");
  update(session, { login: null, notice: "" });
}

export function expireSession() {
  if (session.login)
    update(session, { login: null, notice: "Your session has ended. Log in to carry on where you were." });
}
