% Shows a task's #bias one candidate at a time. The candidates with an answer set are kept.
%
% _dvae_says(R,N,F)  fact F describes candidate R under numbering N of its variables

% Generate.
_dvae_variant(R,N) :- _dvae_says(R,N,_).
1 { _dvae_tried(R,N) : _dvae_variant(R,N) } 1.

% Define.
_dvae_kept(R) :- _dvae_tried(R,_).
_dvae_fact(F) :- _dvae_tried(R,N), _dvae_says(R,N,F).

head(A)      :- _dvae_fact(head(A)).
in_head(A)   :- _dvae_fact(in_head(A)).
lb(N)        :- _dvae_fact(lb(N)).
ub(N)        :- _dvae_fact(ub(N)).
body(L)      :- _dvae_fact(body(L)).
weak_body(L) :- _dvae_fact(weak_body(L)).
weight(W)    :- _dvae_fact(weight(W)).
priority(P)  :- _dvae_fact(priority(P)).

#project _dvae_kept/1.
#show _dvae_kept/1.
