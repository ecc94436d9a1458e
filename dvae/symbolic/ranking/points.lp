% Choose conditions and their whole weights, so as to lose the least accuracy.
%
% scaling(S,L)        S is a set of conditions with real weights on one scale, and loses L
% option(S,C,W,L)     its condition C may be given the whole weight W, which loses L more
% joint(S,C,V,D,W,L)  weights V for C and W for D lose L more together, or less if they cancel

% Generate.
1 { use(S) : scaling(S,_) } 1.
1 { weight(S,C,W) : option(S,C,W,_) } 1 :- use(S), option(S,C,_,_).

% Optimise.
:~ use(S), scaling(S,L). [L,S]
:~ weight(S,C,W), option(S,C,W,L). [L,S,C]
:~ weight(S,C,V), weight(S,D,W), joint(S,C,V,D,W,L). [L,S,C,D]

#show weight/3.
