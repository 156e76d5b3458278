views_test = executable('views_test', 'views_test.c', dependencies: [support_dep, report_dep])
test('views', views_test, suite: 'report', kwargs: cmocka)
complaint_test = executable('complaint_test', 'complaint_test.c', dependencies: [support_dep, report_dep])
test('complaint', complaint_test, suite: 'report', kwargs: cmocka)
