(* The tally of a maximum, or of a minimum, is 0 at just those bars that none of its members is beyond. *)
Definition beyond (rising : bool) (x bar : R) : R := if (if rising then at_most x bar else at_most bar x) then 0 else 1.

Definition tallies rising x (tally : R -> R) := forall bar, 0 <= tally bar /\ (tally bar = 0 <-> beyond rising x bar = 0).

Ltac by_cases := unfold beyond, at_most, Rmax, Rmin in *; repeat destruct Rle_dec; lra.

Lemma beyond_not_negative rising x bar : 0 <= beyond rising x bar.
Proof. destruct rising; by_cases. Qed.

Lemma tallies_one rising x : tallies rising x (beyond rising x).
Proof. split; [apply beyond_not_negative|reflexivity]. Qed.

Lemma tallies_Rmax x y S T : tallies true x S -> tallies true y T -> tallies true (Rmax x y) (fun bar => S bar + T bar).
Proof. intros H G bar. specialize (H bar). specialize (G bar). unfold Rmax. destruct (Rle_dec x y); by_cases. Qed.

Lemma tallies_Rmin x y S T : tallies false x S -> tallies false y T -> tallies false (Rmin x y) (fun bar => S bar + T bar).
Proof. intros H G bar. specialize (H bar). specialize (G bar). unfold Rmin. destruct (Rle_dec x y); by_cases. Qed.

Lemma tallies_more rising x T m : tallies rising x T -> tallies rising x (fun bar => beyond rising m bar + (T bar - beyond rising m bar)).
Proof. intros H bar. specialize (H bar). lra. Qed.

(* The induction over the rounds of a loop that takes an extreme. *)
Lemma tallies_rounds rising step start S added n : tallies rising start S ->
  (forall r m, tallies rising (step r m) (fun bar => beyond rising m bar + added r m bar)) -> (forall r m a bar, added r a bar = added r m bar) ->
  tallies rising (rounds step start n) (fun bar => rounds (fun r a => a + added r a bar) (S bar) n).
Proof.
  intros first one_round same. induction n as [|r IH]; [exact first|]. intro bar. cbn [rounds]. set (m := rounds step start r) in *.
  rewrite (same _ m). pose proof (one_round (Z.of_nat r) m bar) as H. pose proof (one_round (Z.of_nat r) bar bar) as [G _].
  specialize (IH bar). cbv beta in *. rewrite (same _ m) in G. pose proof (beyond_not_negative rising m bar).
  assert (beyond rising bar bar = 0) by (clear; destruct rising; by_cases). lra.
Qed.

Lemma same_tally rising x y S T : tallies rising x S -> tallies rising y T -> (forall bar, S bar = 0 <-> T bar = 0) -> x = y.
Proof.
  intros H G same. assert (at_bar : forall bar, beyond rising x bar = 0 <-> beyond rising y bar = 0)
    by (intro bar; specialize (H bar); specialize (G bar); specialize (same bar); tauto).
  pose proof (at_bar x). pose proof (at_bar y). clear at_bar H G same. destruct rising; by_cases.
Qed.

Lemma total_not_negative n f P first : (forall p, 0 <= f p) -> 0 <= total n f P first.
Proof.
  intro H. unfold total. generalize (place_at first). induction P as [|o P IH|s count P IH|P IH Q IHQ]; intro p; cbn [over]; auto.
  - induction (Z.to_nat _); cbn [sum]; [lra|apply Rplus_le_le_0_compat; auto].
  - apply Rplus_le_le_0_compat; auto.
Qed.

Ltac not_negative := lazymatch goal with |- 0 <= total _ _ _ _ => apply total_not_negative; intro | _ => idtac end; apply beyond_not_negative.
Strategy 10 [beyond].
