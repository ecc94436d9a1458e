% Classification: choose normal rules that share one head.
%
% candidate(C,N)  rule C has length N
% covers(C,E)     C's body holds for example E
% positive(E,W)   W is paid unless E is covered
% negative(E,W)   W is paid if it is
% limit(R)        at most R rules

% Generate.
{ use(C) : candidate(C,_) } R :- limit(R).

% Define.
covered(E) :- use(C), covers(C,E).

% Optimise.
:~ use(C), candidate(C,N). [N,length,C]
:~ positive(E,W), not covered(E). [W,example,E]
:~ negative(E,W), covered(E). [W,example,E]

#show use/1.
