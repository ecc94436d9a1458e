% Choose the order of priorities that is expected to lose the least accuracy.
%
% candidate(C,N,W)  condition C has N literals, and using it costs W
% effect(C,P,E)     C favours the first (E=1) or the second (E=-1) item of the pairs of kind P
% loss(P,O,W)       W is paid if those pairs have outcome O: 1, -1, or 0 for a tie
% limits(L,N)       at most L levels, of which level 1 decides first, and N literals

level(1..L) :- limits(L,_).

% Generate.
{ use(C,L) : candidate(C,_,_) } 1 :- level(L).

% Define.
used(L) :- use(_,L).
before(C,D) :- use(C,K), use(D,L), K < L.
outcome(P,E) :- use(C,_), effect(C,P,E), not before(D,C) : effect(D,P,-E).
outcome(P,0) :- loss(P,0,_), not outcome(P,1), not outcome(P,-1).

% Test.
:- not used(1).
:- used(L), L > 1, not used(L-1).
:- before(C,C).
:- limits(_,N), #sum { M,C : use(C,_), candidate(C,M,_) } > N.

% Optimise.
:~ use(C,_), candidate(C,_,W). [W,condition,C]
:~ outcome(P,O), loss(P,O,W). [W,pair,P]

#show use/2.
