% The task on which dvae had clingo choose a rule, format version 1.
% `python -m clingo` on this file gives that rule as its last answer. Add a constraint, such as
% :- uses("price").
% to see the next best.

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

form(auto). limits(5,5).
concept("base").
concept("c02").
opposed(5,7).
opposed(6,8).
shortfall(1,10000).
condition(1,1). pulls(1,"base",-1). option(1,12). loss(1,0,3847). loss(1,12,1).
condition(2,1). pulls(2,"c02",-1). option(2,1). loss(2,0,0). loss(2,1,5326).
condition(3,2). pulls(3,"base",-1). pulls(3,"c02",-1). option(3,1). option(3,9). loss(3,0,0). loss(3,1,10088). loss(3,9,2334).
condition(4,2). pulls(4,"base",-1). pulls(4,"c02",-1). option(4,1). option(4,8). loss(4,0,0). loss(4,1,10093). loss(4,8,2611).
condition(5,2). pulls(5,"base",1). pulls(5,"c02",-1). option(5,1). loss(5,0,0). loss(5,1,8033).
condition(6,2). pulls(6,"base",-1). pulls(6,"c02",1). option(6,8). loss(6,0,0). loss(6,8,4256).
condition(7,2). pulls(7,"base",-1). pulls(7,"c02",1). option(7,7). loss(7,0,0). loss(7,7,4230).
condition(8,2). pulls(8,"base",1). pulls(8,"c02",-1). option(8,1). loss(8,0,0). loss(8,1,7023).
loss(1,0,2,0,3847). loss(1,0,2,1,5661). loss(1,12,2,1,5324).
loss(1,0,3,0,71289). loss(1,0,3,1,56803). loss(1,0,3,9,2331). loss(1,12,3,1,10085). loss(1,12,3,9,152184).
loss(1,0,4,0,66776). loss(1,0,4,1,55804). loss(1,0,4,8,2607). loss(1,12,4,1,10089). loss(1,12,4,8,104320).
loss(1,0,5,0,3847). loss(1,0,5,1,29425). loss(1,12,5,1,8028).
loss(1,0,6,0,51198). loss(1,0,6,8,4250). loss(1,12,6,8,121542).
loss(1,0,7,0,43876). loss(1,0,7,7,4223). loss(1,12,7,7,83203).
loss(1,0,8,0,3847). loss(1,0,8,1,31923). loss(1,12,8,1,7015).
loss(2,0,3,1,10085). loss(2,0,3,9,2331). loss(2,1,3,0,5324). loss(2,1,3,1,17286). loss(2,1,3,9,24548).
loss(2,0,4,1,10089). loss(2,0,4,8,2607). loss(2,1,4,0,5324). loss(2,1,4,1,17315). loss(2,1,4,8,23142).
loss(2,0,5,1,8028). loss(2,1,5,0,5324). loss(2,1,5,1,14936).
loss(2,0,6,8,4250). loss(2,1,6,0,13657). loss(2,1,6,8,5036).
loss(2,0,7,7,4223). loss(2,1,7,0,11805). loss(2,1,7,7,4936).
loss(2,0,8,1,7015). loss(2,1,8,0,5324). loss(2,1,8,1,13948).
loss(3,0,4,1,10089). loss(3,0,4,8,2607). loss(3,1,4,0,10085). loss(3,1,4,1,21198). loss(3,1,4,8,20882). loss(3,9,4,0,2331). loss(3,9,4,1,21634). loss(3,9,4,8,78651).
loss(3,0,5,1,8028). loss(3,1,5,0,10085). loss(3,1,5,1,18966). loss(3,9,5,0,2331). loss(3,9,5,1,18037).
loss(3,0,6,8,4250). loss(3,1,6,0,10085). loss(3,1,6,8,22526). loss(3,9,6,0,2331). loss(3,9,6,8,80295).
loss(3,0,7,7,29305). loss(3,1,7,0,10085). loss(3,1,7,7,33418). loss(3,9,7,0,28667). loss(3,9,7,7,4223).
loss(3,0,8,1,13899). loss(3,1,8,0,10085). loss(3,1,8,1,22960). loss(3,9,8,0,2331). loss(3,9,8,1,7015).
loss(4,0,5,1,11271). loss(4,1,5,0,10089). loss(4,1,5,1,20629). loss(4,8,5,0,2607). loss(4,8,5,1,8028).
loss(4,0,6,8,17222). loss(4,1,6,0,10089). loss(4,1,6,8,20290). loss(4,8,6,0,43192). loss(4,8,6,8,4250).
loss(4,0,7,7,4223). loss(4,1,7,0,10089). loss(4,1,7,7,19431). loss(4,8,7,0,2607). loss(4,8,7,7,47782).
loss(4,0,8,1,7015). loss(4,1,8,0,10089). loss(4,1,8,1,17982). loss(4,8,8,0,2607). loss(4,8,8,1,16642).
loss(5,0,6,8,4250). loss(5,1,6,0,9339). loss(5,1,6,8,7740).
loss(5,0,7,7,4223). loss(5,1,7,0,19639). loss(5,1,7,7,7652).
loss(5,0,8,1,7015). loss(5,1,8,0,8028). loss(5,1,8,1,15774).
loss(6,0,7,7,4223). loss(6,8,7,0,4250). loss(6,8,7,7,49425).
loss(6,0,8,1,23826). loss(6,8,8,0,4250). loss(6,8,8,1,7015).
loss(7,0,8,1,7912). loss(7,7,8,0,4223). loss(7,7,8,1,7015).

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

levels(5).
phrase(1,"prefer items where base is castors"). span(1,100).
phrase(2,"prefer less of unnamed feature 2"). span(2,100).
phrase(3,"prefer items where it shows less of unnamed feature 2 and base is castors"). span(3,100).
phrase(4,"avoid items where it shows more of unnamed feature 2 and base is legs"). span(4,100).
phrase(5,"avoid items where it shows more of unnamed feature 2 and base is castors"). span(5,100).
phrase(6,"avoid items where it shows less of unnamed feature 2 and base is legs"). span(6,100).
phrase(7,"prefer items where it shows more of unnamed feature 2 and base is castors"). span(7,100).
phrase(8,"prefer items where it shows less of unnamed feature 2 and base is legs"). span(8,100).
