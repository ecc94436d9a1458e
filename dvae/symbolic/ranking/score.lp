% Learning to rank: choose weak constraints and their levels.
%
% candidate(C,N)  weak constraint C has length N
% alone(C)        C's weight is a variable, so it shares its level with no other
% effect(C,P,E)   C favours the first (E=1) or the second (E=-1) item of pair P
% wanted(P,O,W)   W is paid unless pair P has outcome O: 1, -1, or 0 for a tie
% feared(P,O,W)   W is paid if it has
% limits(R,L)     at most R rules on L levels, of which level 1 decides first

level(1..L) :- limits(_,L).
pair(P) :- effect(_,P,_).

% Generate.
{ use(C,L) : candidate(C,_), level(L) } R :- limits(R,_).

% Define.
used(L) :- use(_,L).
leans(P,L,O) :- pair(P), level(L), O = (-1;1), #sum { O*E,C : use(C,L), effect(C,P,E) } > 0.
open(P,1) :- pair(P).
open(P,L+1) :- open(P,L), level(L), not leans(P,L,1), not leans(P,L,-1).
outcome(P,O) :- open(P,L), leans(P,L,O).
outcome(P,0) :- open(P,L+1), limits(_,L).

% Test.
:- used(L), L > 1, not used(L-1).
:- use(C,L), alone(C), 2 { use(D,L) }.
% Implied by the sums, but stating it shortens proofs.
:- leans(P,L,1), leans(P,L,-1).

% Optimise.
:~ use(C,L), candidate(C,N). [N,length,C,L]
:~ wanted(P,O,W), not outcome(P,O). [W,wanted,P]
:~ feared(P,O,W), outcome(P,O). [W,feared,P]

#show use/2.
