Ltac by_order :=
  unfold less, at_most, same, Rmax, Rmin, Rabs;
  repeat match goal with
    | |- context [Rlt_dec ?a ?b] => destruct (Rlt_dec a b)
    | |- context [Rle_dec ?a ?b] => destruct (Rle_dec a b)
    | |- context [Req_EM_T ?a ?b] => destruct (Req_EM_T a b)
    | |- context [Rcase_abs ?a] => destruct (Rcase_abs a)
    end; cbv beta iota delta [andb orb xorb negb]; lra.

Lemma less_Rmax a b : (if less a b then b else a) = Rmax a b. Proof. by_order. Qed.
Lemma less_Rmin a b : (if less a b then a else b) = Rmin a b. Proof. by_order. Qed.
Lemma at_most_Rmax a b : (if at_most a b then b else a) = Rmax a b. Proof. by_order. Qed.
Lemma at_most_Rmin a b : (if at_most a b then a else b) = Rmin a b. Proof. by_order. Qed.

Lemma exp_keeps_sign a : 0 < exp a /\ (0 < a -> 1 < exp a) /\ (a < 0 -> exp a < 1).
Proof. rewrite <- exp_0. auto using exp_pos, exp_increasing. Qed.

(* x is a where s is positive, b where s is negative, and always one of them. If the two meet where s is 0, x has only a kink there. *)
Definition chooses (x s a b : R) := (0 < s -> x = a) /\ (s < 0 -> x = b) /\ (x = a \/ x = b).

Lemma less_chooses l r a b : chooses (if less l r then a else b) (r - l) a b. Proof. unfold chooses. by_order. Qed.
Lemma at_most_chooses l r a b : chooses (if at_most l r then a else b) (r - l) a b. Proof. unfold chooses. by_order. Qed.
Lemma Rmax_chooses a b : chooses (Rmax a b) (a - b) a b. Proof. unfold chooses. by_order. Qed.
Lemma Rmin_chooses a b : chooses (Rmin a b) (b - a) a b. Proof. unfold chooses. by_order. Qed.
Lemma Rabs_chooses a : chooses (Rabs a) a a (- a). Proof. unfold chooses. by_order. Qed.

Lemma rising_kink x s a b k slope d : chooses x s a b -> 0 < k -> s = k * d -> a = b + slope * d -> x = b + slope * Rmax d 0.
Proof.
  intros (above & below & either) ? -> ->. destruct (Rtotal_order d 0) as [?|[->|?]].
  - rewrite below, Rmax_right by nra. ring.
  - rewrite Rmax_left; lra.
  - rewrite above, Rmax_left by nra. ring.
Qed.

Lemma falling_kink x s a b k slope d : chooses x s a b -> k < 0 -> s = k * d -> a = b + slope * d -> x = a - slope * Rmax d 0.
Proof. intros H ? ? ?. rewrite (rising_kink x (- s) b a (- k) (- slope) d); unfold chooses in *; lra. Qed.

(* Two nests of maxima, or of minima, are equal if they have the same members. *)
Inductive nest := Member (place : nat) | Both (first second : nest).

Fixpoint members (t : nest) : list nat :=
  match t with
  | Member i => [i]
  | Both a b => members a ++ members b
  end.

Definition within (a b : nest) : bool := forallb (fun i => existsb (Nat.eqb i) (members b)) (members a).

Section Nests.
  Variable op : R -> R -> R.
  Hypothesis associates : forall a b c, op a (op b c) = op (op a b) c.
  Hypothesis commutes : forall a b, op a b = op b a.
  Hypothesis repeats : forall a, op a a = a.
  Variable values : list R.

  Fixpoint extreme (t : nest) : R :=
    match t with
    | Member i => nth i values 0
    | Both a b => op (extreme a) (extreme b)
    end.

  Lemma absorbs_member i t : In i (members t) -> op (nth i values 0) (extreme t) = extreme t.
  Proof.
    induction t as [j|a IHa b IHb]; simpl; [intros [->|[]]; apply repeats|].
    intros [H|H]%in_app_or; [|rewrite (commutes (extreme a))]; rewrite associates; [rewrite IHa|rewrite IHb]; auto.
  Qed.

  Lemma absorbs a b : within a b = true -> op (extreme a) (extreme b) = extreme b.
  Proof.
    unfold within. induction a as [i|x IHx y IHy]; simpl.
    - rewrite Bool.andb_true_r, existsb_exists. intros (j & H & ->%Nat.eqb_eq). apply absorbs_member, H.
    - rewrite forallb_app. intros [Hx Hy]%andb_prop. rewrite <- associates, IHy, IHx; auto.
  Qed.

  Lemma same_members a b : (within a b && within b a)%bool = true -> extreme a = extreme b.
  Proof. intros [H G]%andb_prop. rewrite <- (absorbs _ _ H), commutes. symmetry. apply absorbs, G. Qed.
End Nests.

Definition same_Rmax := same_members Rmax Rmax_assoc Rmax_comm (fun a => Rmax_left a a (Rle_refl a)).
Definition same_Rmin := same_members Rmin Rmin_assoc Rmin_comm (fun a => Rmin_left a a (Rle_refl a)).
