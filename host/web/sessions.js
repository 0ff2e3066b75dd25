/**
 * @param {HTMLElement} section
 * @param {URLSearchParams} query
 */
export async function showSessions(section, query) {
  section.textContent = query.get("view");
}

/**
 * @param {HTMLElement} section
 * @param {URLSearchParams} query
 */
export async function showSession(section, query) {
  section.textContent = query.get("view");
}

/**
 * @param {HTMLElement} section
 * @param {URLSearchParams} query
 */
export async function showTrack(section, query) {
  section.textContent = query.get("view");
}
