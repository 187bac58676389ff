From Coq Require Import FunctionalExtensionality Orders Permutation Mergesort.

(* Proves two formulas equal that differ only in how their indices are written. It opens no definition. *)
Lemma apply_both {A B} (f g : A -> B) x y : f = g -> x = y -> f x = g y.
Proof. intros -> ->. reflexivity. Qed.

Lemma choose_both (c d : bool) (x y u v : R) : c = d -> x = y -> u = v -> (if c then x else u) = (if d then y else v).
Proof. intros -> -> ->. reflexivity. Qed.

Ltac alike :=
  lazymatch goal with
  | |- @eq Z _ _ => first [reflexivity | ring]
  | |- ?a = ?b =>
    tryif constr_eq a b then reflexivity else
    lazymatch goal with
    | |- (if _ then _ else _) = _ => apply choose_both
    | |- ?f ?x = ?g ?y => refine (apply_both f g x y _ _)
    | |- _ => apply functional_extensionality; intro; cbv beta
    end; alike
  end.

Fixpoint sum (term : Z -> R) (n : nat) : R :=
  match n with
  | O => 0
  | S r => sum term r + term (Z.of_nat r)
  end.

(* The induction over the rounds of a loop that adds. *)
Lemma added_rounds step term start n : (forall r a, step r a = a + term r) -> rounds step start n = start + sum term n.
Proof. intro one_round. induction n as [|r IH]; simpl; [|rewrite one_round, IH]; ring. Qed.

(* The induction for a sum that is rescaled as it grows: it stays the weight of the other value times a plain sum. *)
Lemma rescaled_rounds other first step weight term start n :
  (forall m, weight m <> 0) ->
  (forall r m a, step r m a = weight (other r m) * (a * / weight m + term r)) ->
  rounds_beside other first step start n = weight (rounds other first n) * (start * / weight first + sum term n).
Proof. intros nonzero one_round. induction n as [|r IH]; simpl; [|rewrite one_round, IH]; field; repeat split; apply nonzero. Qed.

(* An amount is a polynomial in the number n, by its coefficients. A place says where a term of a long sum starts to read each
   input, and an offset leads from one place to another. *)
Notation amount := (list Z).
Notation offset := (list amount).
Notation place := (nat -> Z).

Inductive places := Here | From (o : offset) (P : places) | Along (step : offset) (count : amount) (P : places) | And (P Q : places).
Inductive pieces := Piece (o : offset) (P : option places) | Pair (a b : pieces).

Fixpoint zip {A} (op : A -> A -> A) (a b : list A) : list A :=
  match a, b with
  | x :: a', y :: b' => op x y :: zip op a' b'
  | [], _ => b
  | _, [] => a
  end.

Fixpoint times (a b : amount) : amount :=
  match a with
  | [] => []
  | c :: rest => zip Z.add (map (Z.mul c) b) (0%Z :: times rest b)
  end.

Fixpoint value (n : Z) (a : amount) : Z :=
  match a with
  | [] => 0
  | c :: rest => c + n * value n rest
  end%Z.

Lemma value_of_sum n a b : value n (zip Z.add a b) = (value n a + value n b)%Z.
Proof. revert b. induction a as [|x a IH]; intros [|y b]; cbn [zip value]; rewrite ?IH; ring. Qed.

Lemma value_of_product n a b : value n (times a b) = (value n a * value n b)%Z.
Proof.
  induction a as [|c a IH]; [reflexivity|]. cbn [times]. rewrite value_of_sum. cbn [value]. rewrite IH.
  enough (value n (map (Z.mul c) b) = c * value n b)%Z as -> by ring. clear. induction b as [|y b IH]; cbn [map value]; rewrite ?IH; ring.
Qed.

Definition is_natural : amount -> bool := forallb (Z.leb 0).

Lemma natural_value n a : (0 <= n -> is_natural a = true -> 0 <= value n a)%Z.
Proof. intro. induction a as [|c a IH]; cbn; [lia|]. intros [?%Z.leb_le ?%IH]%andb_prop. nia. Qed.

Lemma nth_of_zip {A} (v : A -> Z) op d : v d = 0%Z -> (forall x y, v (op x y) = v x + v y)%Z ->
  forall a b i, (v (nth i (zip op a b) d) = v (nth i a d) + v (nth i b d))%Z.
Proof. intros zero adds. induction a as [|x a IH]; intros [|y b] [|i]; cbn [zip nth]; rewrite ?zero, ?adds, ?IH; ring. Qed.

Lemma nth_of_map {A B} (v : B -> Z) (g : A -> B) d e a i : v (g d) = v e -> v (nth i (map g a) e) = v (g (nth i a d)).
Proof. intro. revert i. induction a; intros [|i]; cbn; auto. Qed.

Module Keyed <: TotalLeBool.
  Definition t := (Z * offset)%type.
  Definition leb (p q : t) : bool := (fst p <=? fst q)%Z.
  Lemma leb_total p q : leb p q = true \/ leb q p = true.
  Proof. unfold leb. rewrite !Z.leb_le. lia. Qed.
End Keyed.
Module ByKey := Sort Keyed.

Section Totals.
  Variable n : Z.
  Hypothesis natural : (0 <= n)%Z.

  Definition moved (p : place) (k : Z) (o : offset) : place := fun i => (p i + k * value n (nth i o []))%Z.
  Definition place_at (first : list Z) : place := fun i => nth i first 0%Z.
  Definition shifted (first : list Z) (k : Z) (o : offset) : list Z := zip Z.add (map (fun a => k * value n a)%Z o) first.

  Fixpoint over (f : place -> R) (P : places) (p : place) : R :=
    match P with
    | Here => f p
    | From o P => over f P (moved p 1 o)
    | Along step count P => sum (fun r => over f P (moved p r step)) (Z.to_nat (value n count))
    | And P Q => over f P p + over f Q p
    end.

  Definition total (f : place -> R) (P : places) (first : list Z) : R := over f P (place_at first).

  Lemma shifted_is_moved first k o : place_at (shifted first k o) = moved (place_at first) k o.
  Proof.
    extensionality i. unfold place_at, shifted, moved. rewrite (nth_of_zip (fun x => x)) by reflexivity.
    rewrite (nth_of_map (fun x => x) _ []); cbn [value]; ring.
  Qed.

  (* A piece is a total, or else one term. *)
  Definition piece f P first : R := match P with Some P => total f P first | None => f (place_at first) end.
  Definition spread P : places := match P with Some P => P | None => Here end.

  Lemma piece_is f P first k o : piece f P (shifted first k o) = over f (spread P) (moved (place_at first) k o).
  Proof. rewrite <- shifted_is_moved. destruct P; reflexivity. Qed.

  (* What a round adds is some parts: a constant, or a factor times a piece that moves with the round. *)
  Inductive part := Steady (factor : R) | Part (factor : R) (f : place -> R) (P : option places) (first : list Z) (step : offset).

  Fixpoint in_round (parts : list part) (r : Z) : R :=
    match parts with
    | [] => 0
    | Steady factor :: rest => factor + in_round rest r
    | Part factor f P first step :: rest => factor * piece f P (shifted first r step) + in_round rest r
    end.

  Fixpoint in_all (parts : list part) (count : amount) : R :=
    match parts with
    | [] => 0
    | Steady factor :: rest => factor * IZR (value n count) + in_all rest count
    | Part factor f P first step :: rest => factor * total f (Along step count (spread P)) first + in_all rest count
    end.

  Lemma sum_of_parts parts count : is_natural count = true -> sum (in_round parts) (Z.to_nat (value n count)) = in_all parts count.
  Proof.
    intros whole%(natural_value n _ natural)%Z2Nat.id. induction parts as [|[] rest IH]; cbn [in_round in_all total over];
      rewrite <- ?IH; [|rewrite <- whole at 2; rewrite <- INR_IZR_INZ|]; clear;
      (induction (Z.to_nat _) as [|r IH]; cbn [sum]; [cbn|rewrite IH, ?S_INR, ?piece_is; cbn [in_round]]; rewrite ?piece_is; ring).
  Qed.

  Lemma added_parts step start last parts count : is_natural count = true -> last = value n count ->
    (forall r a, step r a = a + in_round parts r) -> rounds step start (Z.to_nat last) = start + in_all parts count.
  Proof. intros whole ->. rewrite <- (sum_of_parts _ _ whole). apply added_rounds. Qed.

  Lemma rescaled_parts other first step start last rate final parts count : is_natural count = true -> last = value n count ->
    final = rounds other first (Z.to_nat last) ->
    (forall r m a, step r m a = exp (rate * other r m) * (a * / exp (rate * m) + in_round parts r)) ->
    rounds_beside other first step start (Z.to_nat last) = exp (rate * final) * (start * / exp (rate * first) + in_all parts count).
  Proof.
    intros whole -> ->. rewrite <- (sum_of_parts _ _ whole). apply (rescaled_rounds _ _ _ (fun m => exp (rate * m))).
    intro. apply exp_nonzero.
  Qed.

  (* Two totals are equal if they have the same places in any order. Any term is a difference F(p + step) - F(p), so a sum along
     that step leaves only its two ends. With that done for every step, it remains to compare a few corners. *)
  Definition difference (step : offset) (F : place -> R) (p : place) : R := F (moved p 1 step) - F p.

  Ltac same_place := apply f_equal; extensionality j; unfold moved; ring.

  Lemma is_difference step i f : value n (nth i step []) <> 0%Z -> exists F, f = difference step F.
  Proof.
    intro moves. pose (up_to g q := sum g (Z.to_nat q) - sum (fun j => g (-1 - j)%Z) (Z.to_nat (- q))).
    assert (grows : forall g q, up_to g (q + 1)%Z = up_to g q + g q).
    { intros g q. unfold up_to. destruct (Z_le_gt_dec 0 q).
      - replace (Z.to_nat (q + 1)) with (S (Z.to_nat q)) by lia. replace (Z.to_nat (- (q + 1))) with (Z.to_nat (- q)) by lia.
        cbn [sum]. rewrite Z2Nat.id by assumption. ring.
      - replace (Z.to_nat (q + 1)) with (Z.to_nat q) by lia. replace (Z.to_nat (- q)) with (S (Z.to_nat (- (q + 1)))) by lia.
        cbn [sum]. replace (-1 - Z.of_nat _)%Z with q by lia. ring. }
    exists (fun p => let q := (p i / value n (nth i step []))%Z in up_to (fun j => f (moved p (j - q) step)) q).
    extensionality p. unfold difference. change (moved p 1 step i) with (p i + 1 * value n (nth i step []))%Z.
    rewrite Z.div_add by assumption. cbv zeta. set (q := (p i / _)%Z).
    replace (fun j => f (moved (moved p 1 step) _ step)) with (fun j => f (moved p (j - q) step)) by (extensionality k; same_place).
    rewrite grows. ring_simplify. apply f_equal. extensionality j. unfold moved. ring.
  Qed.

  Definition rises (a : amount) : bool := is_natural (zip Z.add [-1]%Z a).
  Definition moves (step : offset) : bool := existsb (fun a => rises a || rises (times [-1]%Z a))%bool step.

  Lemma are_differences steps f : forallb moves steps = true -> exists F, f = fold_right difference F steps.
  Proof.
    revert f. induction steps as [|step rest IH]; intro f; cbn; [exists f; reflexivity|].
    intros [(a & inside & sign%Bool.orb_prop)%existsb_exists others]%andb_prop. destruct (In_nth _ _ [] inside) as (i & _ & <-).
    destruct (is_difference step i f) as [G ->]; [|destruct (IH G others) as [F ->]; exists F; reflexivity].
    destruct sign as [H|H]; apply (natural_value n _ natural) in H; rewrite value_of_sum, ?value_of_product in H; cbn [value] in H; lia.
  Qed.

  Lemma moved_twice p a b : moved p 1 (zip (zip Z.add) a b) = moved (moved p 1 a) 1 b.
  Proof. extensionality i. unfold moved. rewrite (nth_of_zip (value n)) by (reflexivity || apply value_of_sum). ring. Qed.

  Lemma moved_times p count step : moved p 1 (map (times count) step) = moved p (value n count) step.
  Proof. extensionality i. unfold moved. rewrite (nth_of_map (value n) _ []); rewrite value_of_product; cbn [value]; ring. Qed.

  Lemma moved_swap p j a k b : moved (moved p j a) k b = moved (moved p k b) j a.
  Proof. extensionality i. unfold moved. ring. Qed.

  Lemma over_difference step F P p : over (difference step F) P p = difference step (over F P) p.
  Proof.
    revert p. unfold difference. induction P as [|o P IH|s count P IH|P IH Q IHQ]; intro p; cbn [over].
    2: rewrite IH, moved_swap. 4: rewrite IH, IHQ.
    3: induction (Z.to_nat _) as [|r IHr]; cbn [sum]; [|rewrite IHr, IH, moved_swap]. all: ring.
  Qed.

  Fixpoint without (step : offset) (steps : list offset) : option (list offset) :=
    match steps with
    | [] => None
    | s :: rest => if list_eq_dec (list_eq_dec Z.eq_dec) s step then Some rest else option_map (cons s) (without step rest)
    end.

  Lemma step_first step steps rest F : without step steps = Some rest -> fold_right difference F steps = fold_right difference F (step :: rest).
  Proof.
    revert rest. induction steps as [|s steps IH]; [discriminate|]. cbn [without]. destruct list_eq_dec as [->|_]; [intros ? [= ->]; reflexivity|].
    destruct without; intros ? [= <-]. cbn [fold_right]. rewrite (IH _ eq_refl). cbn [fold_right].
    extensionality p. set (G := fold_right _ _ _). unfold difference. rewrite moved_swap. ring.
  Qed.

  (* Corners are those that are added, and those that are subtracted. *)
  Notation corners := (list offset * list offset)%type.
  Definition at_each (F : place -> R) p (l : list offset) : R := fold_right (fun o rest => F (moved p 1 o) + rest) 0 l.
  Definition at_corners F (c : corners) p : R := at_each F p (fst c) - at_each F p (snd c).
  Definition pushed o (c : corners) : corners := (map (zip (zip Z.add) o) (fst c), map (zip (zip Z.add) o) (snd c)).
  Definition joined (c d : corners) : corners := (fst c ++ fst d, snd c ++ snd d).
  Definition ends o (c : corners) : corners := joined (pushed o c) (snd c, fst c).

  Lemma at_joined F c d p : at_corners F (joined c d) p = at_corners F c p + at_corners F d p.
  Proof.
    assert (H : forall a b, at_each F p (a ++ b) = at_each F p a + at_each F p b)
      by (unfold at_each; intros a b; induction a as [|o a IH]; cbn; rewrite ?IH; ring).
    unfold at_corners. cbn [joined fst snd]. rewrite !H. ring.
  Qed.

  Lemma at_pushed F o c p : at_corners F (pushed o c) p = at_corners F c (moved p 1 o).
  Proof.
    unfold at_corners, at_each. cbn [pushed fst snd].
    f_equal; [induction (fst c) as [|a l IH]|induction (snd c) as [|a l IH]]; cbn [map fold_right]; rewrite ?moved_twice, ?IH; reflexivity.
  Qed.

  Lemma at_ends F o c p : at_corners F (ends o c) p = difference o (at_corners F c) p.
  Proof. unfold ends, difference. rewrite at_joined, at_pushed. unfold at_corners. cbn [fst snd]. ring. Qed.

  Fixpoint corners_of (steps : list offset) (P : places) : option corners :=
    match P with
    | Here => Some (fold_right ends ([[]], []) steps)
    | From o P => option_map (pushed o) (corners_of steps P)
    | Along step count P =>
      match is_natural count, without step steps with
      | true, Some rest => option_map (ends (map (times count) step)) (corners_of rest P)
      | _, _ => None
      end
    | And P Q => match corners_of steps P, corners_of steps Q with Some c, Some d => Some (joined c d) | _, _ => None end
    end.

  Lemma only_corners F P : forall steps c p, corners_of steps P = Some c -> over (fold_right difference F steps) P p = at_corners F c p.
  Proof.
    induction P as [|o P IH|step count P IH|P IH Q IHQ]; intros steps c p; cbn [corners_of over].
    - intros [= <-]. revert p. induction steps as [|s steps IH]; intro p; cbn [fold_right].
      + unfold at_corners. cbn [at_each fold_right fst snd]. ring_simplify. apply f_equal. extensionality i. unfold moved. destruct i; cbn; ring.
      + rewrite at_ends. unfold difference at 1 3. rewrite !IH. reflexivity.
    - destruct corners_of eqn:E; intros [= <-]. rewrite at_pushed. apply IH, E.
    - destruct is_natural eqn:whole; [|discriminate]. destruct without as [rest|] eqn:W; [|discriminate].
      destruct corners_of eqn:E; intros [= <-]. rewrite at_ends, (step_first _ _ _ _ W). unfold difference at 2.
      rewrite <- !(IH _ _ _ E), moved_times. rewrite <- (Z2Nat.id _ (natural_value _ _ natural whole)) at 2. cbn [fold_right].
      set (G := fold_right _ _ _). induction (Z.to_nat _) as [|r IHr]; cbn [sum].
      + apply eq_sym, Rminus_diag_eq. apply f_equal. extensionality j. unfold moved. cbn [Z.of_nat]. ring.
      + rewrite IHr, over_difference. unfold difference.
        replace (moved (moved p _ step) 1 step) with (moved p (Z.of_nat (S r)) step); [ring|]. extensionality j. unfold moved. lia.
    - destruct (corners_of steps P) eqn:E, (corners_of steps Q) eqn:D; intros [= <-]. rewrite at_joined, (IH _ _ _ E), (IHQ _ _ _ D). reflexivity.
  Qed.

  Definition sorted (l : list offset) : list offset :=
    map snd (ByKey.sort (map (fun o => (fold_right (fun a key => value 1000000007 a + Z.shiftl key 64)%Z 0%Z o, o)) l)).

  Fixpoint are_same (a b : list offset) : bool :=
    match a, b with
    | [], [] => true
    | x :: a', y :: b' => forallb (forallb (Z.eqb 0)) (zip (zip Z.add) x (map (times [-1]%Z) y)) && are_same a' b'
    | _, _ => false
    end.

  Lemma at_sorted F p l : at_each F p (sorted l) = at_each F p l.
  Proof.
    assert (H : forall a b, Permutation a b -> at_each F p a = at_each F p b) by (unfold at_each; induction 1; cbn; lra).
    unfold sorted. rewrite <- (H _ _ (Permutation_map snd (ByKey.Permuted_sort _))), map_map, map_id. reflexivity.
  Qed.

  Lemma zero_offset i o : forallb (forallb (Z.eqb 0)) o = true -> value n (nth i o []) = 0%Z.
  Proof.
    revert i. induction o as [|a o IH]; intros [|i]; auto; intros [zero rest]%andb_prop; [cbn [nth]|apply IH, rest].
    induction a as [|c a IHa]; [reflexivity|]. apply andb_prop in zero as [<-%Z.eqb_eq others%IHa]. cbn [value]. lia.
  Qed.

  Lemma at_same F p a b : are_same a b = true -> at_each F p a = at_each F p b.
  Proof.
    revert b. induction a as [|x a IH]; intros [|y b]; try easy. cbn [are_same]. intros [zero rest%IH]%andb_prop.
    apply (f_equal2 Rplus); [apply f_equal|exact rest]. extensionality i. apply (zero_offset i) in zero.
    rewrite (nth_of_zip (value n)), (nth_of_map (value n) _ []), value_of_product in zero; auto using value_of_sum.
    - cbn [value] in zero. unfold moved. lia.
    - cbn. ring.
  Qed.

  Fixpoint add_up f (first : list Z) (t : pieces) : R :=
    match t with
    | Piece o P => piece f P (shifted first 1 o)
    | Pair a b => add_up f first a + add_up f first b
    end.

  Fixpoint places_of (t : pieces) : places :=
    match t with
    | Piece o P => From o (spread P)
    | Pair a b => And (places_of a) (places_of b)
    end.

  Definition same_places (steps : list offset) (t : pieces) (whole : places) : bool :=
    match corners_of steps (places_of t), corners_of steps whole with
    | Some c, Some d => forallb moves steps && let all := joined c (snd d, fst d) in are_same (sorted (fst all)) (sorted (snd all))
    | _, _ => false
    end.

  Lemma regroup f first t whole steps x : same_places steps t whole = true -> x = add_up f first t -> x = total f whole first.
  Proof.
    unfold same_places, total. destruct (corners_of steps (places_of t)) as [c|] eqn:C, (corners_of steps whole) as [d|] eqn:D; try discriminate.
    intros [[F ->]%(are_differences _ f) same%(at_same F (place_at first))]%andb_prop ->. rewrite !at_sorted in same.
    rewrite (only_corners _ _ _ _ _ D). transitivity (at_corners F c (place_at first)).
    - rewrite <- (only_corners _ _ _ _ _ C). clear. induction t as [o P|a IHa b IHb]; cbn [add_up]; [apply piece_is|rewrite IHa, IHb; reflexivity].
    - pose proof (at_joined F c (snd d, fst d) (place_at first)) as H. unfold at_corners in *. cbn [fst snd] in H. lra.
  Qed.
End Totals.

Ltac open_pieces := cbv beta iota delta [add_up in_round in_all piece spread shifted place_at zip map nth value].
Strategy 10 [total].
