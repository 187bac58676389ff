Create HintDb nonzero discriminated.
#[local] Hint Constants Opaque : nonzero.

Lemma exp_nonzero a : exp a <> 0.
Proof. apply Rgt_not_eq, exp_pos. Qed.

Lemma ln_nonzero a : 1 < a -> ln a <> 0.
Proof. intro. apply Rgt_not_eq. rewrite <- ln_1. apply ln_increasing; lra. Qed.

Lemma root_nonzero a : 0 < a -> sqrt a <> 0.
Proof. intro. apply Rgt_not_eq, sqrt_lt_R0. assumption. Qed.

Lemma root_of_square a q k : 0 <= q -> 0 <= k -> a = q * q * k -> sqrt a = q * sqrt k.
Proof. intros ? ? ->. rewrite sqrt_mult, sqrt_square by nra. reflexivity. Qed.

Lemma inverse_is a b : a * b = 1 -> / a = b.
Proof. intro one. assert (a <> 0) by nra. apply (Rmult_eq_reg_l a); [rewrite Rinv_r|]; auto. Qed.

(* Two ways to show that p is 0: it is a multiple of something that is, or it is so but for an equation. *)
Lemma by_multiple p q factor : p = q * factor -> q = 0 -> p = 0.
Proof. intros -> ->. ring. Qed.

Lemma by_equation p q factor a b : a = b -> p = q + factor * (a - b) -> q = 0 -> p = 0.
Proof. intros -> -> ->. ring. Qed.

Lemma by_inverse p q factor a : a = 1 -> p = q + factor * (a - 1) -> p = q.
Proof. intros -> ->. ring. Qed.

Lemma ln_div a b : 0 < a -> 0 < b -> ln (a / b) = ln a - ln b.
Proof. intros. unfold Rdiv. rewrite ln_mult, ln_Rinv; auto using Rinv_0_lt_compat. Qed.

Ltac nonzero :=
  lazymatch goal with
  | |- _ /\ _ => split; nonzero
  | |- exp _ <> 0 => apply exp_nonzero
  | |- _ => solve [auto with nocore nonzero]
  end.

(* lra reads a long sum much sooner than field, which only a quotient that cancels needs. *)
Ltac algebra := first [clear; lra | field; nonzero].

Ltac positive :=
  lazymatch goal with
  | |- 0 < exp _ => apply exp_pos
  | |- 0 < _ + _ => apply Rplus_lt_0_compat; positive
  | |- 0 < _ * _ => apply Rmult_lt_0_compat; positive
  | |- 0 < _ ^ _ => apply pow_lt; positive
  | |- 0 < / _ => apply Rinv_0_lt_compat; positive
  | |- _ => lra
  end.

(* An exponential of a sum is a product. Each term of the list is added or subtracted. *)
Fixpoint exponent (terms : list (bool * R)) : R :=
  match terms with
  | [] => 0
  | (added, t) :: rest => (if added then t else - t) + exponent rest
  end.

Fixpoint powers (terms : list (bool * R)) : R :=
  match terms with
  | [] => 1
  | (added, t) :: rest => (if added then exp t else / exp t) * powers rest
  end.

Lemma exp_splits terms a : a = exponent terms -> exp a = powers terms.
Proof.
  intros ->. induction terms as [|[[] t] rest IH]; simpl; [apply exp_0 | |]; rewrite exp_plus, IH, ?exp_Ropp; reflexivity.
Qed.

Lemma positive_rest terms a b : 0 < a -> a = powers terms * b -> 0 < b.
Proof. rewrite <- (exp_splits terms _ eq_refl). pose proof (exp_pos (exponent terms)). nra. Qed.

Lemma ln_splits terms a b : 0 < a -> a = powers terms * b -> ln a = exponent terms + ln b.
Proof.
  rewrite <- (exp_splits terms _ eq_refl). intros positive ->. pose proof (exp_pos (exponent terms)).
  rewrite ln_mult, ln_exp by nra. reflexivity.
Qed.

Lemma ln_splits_inverse terms a b : 0 < a -> a = powers terms * / b -> ln a = exponent terms + - ln b.
Proof.
  intros positive equal. rewrite (ln_splits terms a (/ b)), ln_Rinv; auto.
  rewrite <- (Rinv_inv b). apply Rinv_0_lt_compat, (positive_rest terms a); assumption.
Qed.

(* An inverse that the proof never cancels needs no hypothesis. The name hides it from the tactic field. *)
Definition inverse (a : R) : R := / a.

Lemma inverse_twice a : inverse (inverse a) = a.
Proof. apply Rinv_inv. Qed.

Lemma inverse_splits a k k' factors : a = k * fold_right Rmult 1 factors -> k * k' = 1 -> / a = k' * fold_right Rmult 1 (map inverse factors).
Proof.
  intros -> <-%inverse_is. rewrite Rinv_mult. apply f_equal.
  induction factors as [|x rest IH]; simpl; [apply Rinv_1|]. rewrite Rinv_mult, IH. reflexivity.
Qed.

(* Coq opens these last when it compares two terms, or it might carry out every round of a loop. *)
Strategy 10 [Rmax Rmin Rabs exp ln sqrt sin cos tan atan sinh cosh tanh inverse less at_most same rounds rounds_beside].
