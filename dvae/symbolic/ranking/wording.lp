% Show the rule as points(Phrase,Points), or as priority(Phrase,Place), where 1 decides first.
%
% phrase(C,Phrase)  C in words
% span(C,S)         a weight of 1 for C puts the items at most S apart
% scale(C)          C earns its weight for each step of a column
% levels(K)         there may be up to K priorities

% Points of which each outweighs all the smaller ones are priorities, and read better so.
reach(C,W*S) :- form(auto), use(C,W), span(C,S).
adds_up :- form(points).
adds_up :- form(auto), levels(K), #count { C : used(C) } > K.
adds_up :- reach(C,R), #sum { Q,D : reach(D,Q), D != C, Q <= R } >= R.
adds_up :- reach(C,R), scale(C), reach(D,Q), D != C, Q <= R.
place(C,W) :- form(priorities), use(C,W).
place(C,K) :- not adds_up, reach(C,R), K = #count { D : reach(D,Q), Q >= R }.

% Weights are shown without their greatest common divisor.
divides(G) :- option(_,W), G = 1..W, V \ G = 0 : use(_,V).
divisor(G) :- divides(G), not divides(H) : option(_,W), H = G+1..W.

#show.
#show points(Phrase,W/G) : adds_up, use(C,W), divisor(G), phrase(C,Phrase).
#show priority(Phrase,K) : place(C,K), phrase(C,Phrase).
#defined scale/1. #defined span/2. #defined opposed/2. #defined concept/1. #defined shortfall/2.
