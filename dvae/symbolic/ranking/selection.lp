% Choose conditions, each with a weight or a place, so as to lose the least accuracy.
%
% condition(C,N)      C is a condition of N literals, together with its direction
% option(C,W)         C may get the weight W; or, for priorities, the place W, where 1 decides first
% loss(C,W,L)         giving C the option W loses L. The option 0 leaves C out
% loss(C,V,D,W,L)     V for C and W for D together lose L more
% shortfall(N,L)      a rule of fewer than N conditions loses L more
% limits(R,N)         at most R conditions, of N literals in all
% pulls(C,Column,E)   C prefers more (E=1) or less (E=-1) of a column, or one of its classes (E=0)
% concept(Column)     the column is a concept that was found in images
% opposed(C,D)        C and D say nearly the opposite of each other

% Generate.
{ use(C,W) : option(C,W) } 1 :- condition(C,_).

% Define.
used(C) :- use(C,_).
state(C,W) :- use(C,W).
state(C,0) :- condition(C,_), not used(C).
uses(Column) :- used(C), pulls(C,Column,_).
plus(Column) :- used(C), pulls(C,Column,1).
minus(Column) :- used(C), pulls(C,Column,-1).

% Test: a rule is short, and not empty.
:- not used(_).
:- limits(R,_), #count { C : used(C) } > R.
:- limits(_,N), #sum { M,C : used(C), condition(C,M) } > N.
% It does not pull both ways, on one concept or on two that are nearly the same.
:- plus(Column), minus(Column), concept(Column).
:- used(C), used(D), opposed(C,D).
% Priorities take their places one at a time, and leave no gap.
:- form(priorities), option(_,W), 2 { use(C,W) }.
:- form(priorities), use(_,W), W > 1, not use(_,W-1).

% Optimise.
:~ state(C,W), loss(C,W,L). [L,C]
:~ state(C,V), state(D,W), loss(C,V,D,W,L). [L,C,D]
:~ shortfall(N,L), #count { C : used(C) } < N. [L,size,N]

% With --heuristic=Domain, trying the likeliest conditions first halves the search.
#heuristic used(C) : condition(C,_). [1000-C,true]
