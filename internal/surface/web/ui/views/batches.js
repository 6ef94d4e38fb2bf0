export function batchesView() {
  return null;
}
