/**
 * @param {HTMLElement} section
 * @param {URLSearchParams} query
 */
export async function showEditor(section, query) {
  section.textContent = query.get("view");
}
