package rules

// CartesianProduct is the ID of a rule.
const CartesianProduct = "cartesian-product"

func cartesianProduct() Rule {
	return Rule{
		ID:    CartesianProduct,
		Title: "A join has no condition",
		Help: "Every row of one table is paired with every row of another, which gives 1,000 rows or more. This is " +
			"usually a forgotten condition. Joins with a single row, a function or a VALUES list are not " +
			"reported.",
		Fix:      "Add the condition that relates the two sides.",
		Severity: High,
		Scaled:   true,
	}
}
