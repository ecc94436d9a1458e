% Written by dvae. The next line keeps dvae to the rule space of its table learner.
%!dvae(1, max_rules(5), max_literals(1)).
#max_penalty(5).

holds(is("base","castors")) :- value("base","castors").
#constant(condition, is("base","castors")).
holds(is("base","legs")) :- value("base","legs").
#constant(condition, is("base","legs")).
holds(is("c02",0)) :- value("c02",0).
#constant(condition, is("c02",0)).
holds(is("c02",1)) :- value("c02",1).
#constant(condition, is("c02",1)).
#modeo(1, holds(const(condition)), (positive)).
#weight(1).
#weight(-1).
#maxp(5).

% '0'
#pos(item1, {}, {}, {value("base","castors"). value("c02",1).}).
% '2'
#pos(item2, {}, {}, {value("base","castors"). value("c02",0).}).
% '4'
#pos(item3, {}, {}, {value("base","castors"). value("c02",1).}).
% '7'
#pos(item4, {}, {}, {value("base","legs"). value("c02",0).}).
% '8'
#pos(item5, {}, {}, {value("base","legs"). value("c02",1).}).
% '9'
#pos(item6, {}, {}, {value("base","castors"). value("c02",0).}).
% '10'
#pos(item7, {}, {}, {value("base","legs"). value("c02",0).}).
% '11'
#pos(item8, {}, {}, {value("base","legs"). value("c02",0).}).
% '12'
#pos(item9, {}, {}, {value("base","castors"). value("c02",1).}).
% '13'
#pos(item10, {}, {}, {value("base","legs"). value("c02",1).}).
% '14'
#pos(item11, {}, {}, {value("base","castors"). value("c02",0).}).
% '15'
#pos(item12, {}, {}, {value("base","castors"). value("c02",0).}).
% '16'
#pos(item13, {}, {}, {value("base","castors"). value("c02",0).}).
% '17'
#pos(item14, {}, {}, {value("base","legs"). value("c02",0).}).
% '22'
#pos(item15, {}, {}, {value("base","legs"). value("c02",1).}).
% '23'
#pos(item16, {}, {}, {value("base","legs"). value("c02",1).}).

#brave_ordering(choice1@1, item1, item4, <).
#brave_ordering(choice2@1, item2, item5, <).
#brave_ordering(choice3@1, item3, item7, <).
#brave_ordering(choice4@1, item6, item8, <).
#brave_ordering(choice5@1, item9, item10, <).
#brave_ordering(choice6@1, item11, item14, <).
#brave_ordering(choice7@1, item12, item15, <).
#brave_ordering(choice8@1, item13, item16, <).
