// Lean's common backslash abbreviations.

const LISTED = `
  to → r → imp → l ← iff ↔ lr ↔ mapsto ↦ u ↑ forall ∀ all ∀ exists ∃ ex ∃ and ∧ or ∨ not ¬ neg ¬
  le ≤ leq ≤ ge ≥ geq ≥ ne ≠ neq ≠ equiv ≃ == ≡ approx ≈ dvd ∣ | ∣ mid ∣ in ∈ mem ∈ notin ∉ sub ⊆ subset ⊂
  subseteq ⊆ cup ∪ union ∪ cap ∩ inter ∩ empty ∅ top ⊤ bot ⊥ infty ∞ x × times × . · cdot · smul •
  o ∘ circ ∘ comp ∘ -1 ⁻¹ inv ⁻¹ sum ∑ prod ∏ int ∫ sqrt √ t ▸ |- ⊢ vdash ⊢ < ⟨ > ⟩ langle ⟨ rangle ⟩
  lfloor ⌊ rfloor ⌋ lceil ⌈ rceil ⌉ N ℕ nat ℕ Z ℤ Q ℚ R ℝ real ℝ C ℂ fun λ lambda λ
  a α alpha α b β beta β g γ gamma γ delta δ e ε eps ε epsilon ε theta θ mu μ pi π rho ρ sigma σ
  tau τ phi φ psi ψ omega ω Gamma Γ Delta Δ Sigma Σ Pi Π ^2 ² ^3 ³ _i ᵢ _n ₙ`;

const SYMBOLS = new Map([...LISTED.matchAll(/(\S+) (\S+)/g)].map(([, name, symbol]) => [name, symbol]));
[..."₀₁₂₃₄₅₆₇₈₉"].forEach((symbol, digit) => SYMBOLS.set(`${digit}`, symbol).set(`_${digit}`, symbol));

const continues = (word) => [...SYMBOLS.keys()].some((name) => name !== word && name.startsWith(word));

/** For the text before the cursor: where an abbreviation that has just ended starts, and its text. */
export function expansion(before) {
  const ended = /\\([^\s\\]+)([^])$/.exec(before);
  const typed = /\\([^\s\\]+)$/.exec(before);
  if (typed && continues(typed[1])) return null;
  if (typed && SYMBOLS.has(typed[1])) return { start: typed.index, text: SYMBOLS.get(typed[1]) };
  if (ended && SYMBOLS.has(ended[1])) return { start: ended.index, text: SYMBOLS.get(ended[1]) + ended[2] };
  return null;
}
