/**
 * @param {HTMLElement} section
 * @param {URLSearchParams} query
 */
export async function showAdd(section, query) {
  section.textContent = query.get("view");
}
