/** By event type: `draw(card, session)`, which another plugin's view sets. It returns an element. */
export const cards = new Map();
