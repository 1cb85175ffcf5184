package glmm

import "slices"

// coordinates is all that ties a point z to the parameters. It affects the cost of a fit, and
// never the model. Its JSON form is part of a saved fit.
type coordinates struct {
	// Unit is the spread of the linear predictor, and Noise a typical sigma.
	Unit  float64 `json:"unit"`
	Noise float64 `json:"noise"`
	// Columns standardises X. The intercept and the slopes of the result are Shift + W·z. Whitening holds W by
	// rows: all of it, its upper triangle or its diagonal, as its length tells. LogDet is log |det W|.
	Columns   scaling   `json:"columns"`
	Shift     []float64 `json:"shift"`
	Whitening []float64 `json:"whitening"`
	LogDet    float64   `json:"log_det"`
	// Where sigma is the only scale, the coefficients' spread follows it. DataShares has the share d of each coordinate's
	// precision that comes from the data, and DataSlopes the slope g of the log likelihood along it, both at Noise.
	// With t = (Noise/sigma)² − 1 and q = 1 + d·t, z is first replaced by g·t/q + z/√q.
	DataShares []float64 `json:"data_shares,omitempty"`
	DataSlopes []float64 `json:"data_slopes,omitempty"`
	// RowSpace takes their place where the coefficients far outnumber the rows.
	RowSpace *rowSpace          `json:"row_space,omitempty"`
	Groups   []groupCoordinates `json:"groups,omitempty"`
	Sparse   *sparseCoordinates `json:"sparse,omitempty"`
	// SmoothInformation has the data's information I on each coefficient of each smooth. A coefficient is z·sd/√(1 + I·sd²),
	// so z has about unit spread whether the data or the sd confines it. Where it is absent, I is 0.
	SmoothInformation [][]float64 `json:"smooth_information,omitempty"`

	// repeated is what [Model.Repeated] returns. It is not saved.
	repeated []string
}

// groupCoordinates standardises a group's slopes.
type groupCoordinates struct {
	scaling
	// Centred says of each effect whether z is the levels' values of it, in the response's unit, or else their standard normals.
	Centred []bool `json:"centred"`
}

// spread returns that of the column of a group's j-th effect.
func (c *groupCoordinates) spread(g *Group, j int) float64 {
	if !g.NoIntercept {
		j--
	}
	if j < 0 {
		return 1
	}
	return c.Spread[j]
}

// newCoordinates measures the data, and chooses the priors on the way.
func (r *Regression) newCoordinates(groups []levels) (*coordinates, []NamedPrior, error) {
	level, unit, err := r.responseScale()
	if err != nil {
		return nil, nil, err
	}
	c := &coordinates{Unit: unit, Noise: unit, Groups: make([]groupCoordinates, len(r.Groups))}
	if c.Columns, err = r.scalingOf(r.X, r.Names, !r.NoIntercept); err != nil {
		return nil, nil, err
	}
	r.projectOnMargins(&c.Columns)
	for k, g := range r.Groups {
		if c.Groups[k].scaling, err = r.scalingOf(g.X, g.Names, r.centresSlopes(&g)); err != nil {
			return nil, nil, err
		}
	}
	if c.Sparse, err = r.measureSparse(unit); err != nil {
		return nil, nil, err
	}
	priors, err := r.choosePriors(c, level)
	if err != nil {
		return nil, nil, err
	}
	ls := r.newLeastSquares(c, level)
	if c.repeated = ls.repeatedColumns(); r.Family.HasSigma() {
		if c.Noise, err = ls.noise(priors[len(r.coefficientNames())], groups); err != nil {
			return nil, nil, err
		}
		ls.precision = 1 / (c.Noise * c.Noise)
	}
	if r.Sparse != nil {
		ls.scaleSparse(priors)
	}
	if r.isWide() && ls.spanRows(priors) {
		return c, priors, nil
	}
	if err := ls.whiten(priors); err != nil {
		return nil, nil, err
	}
	ls.centre(groups)
	ls.measureSmooths()
	return c, priors, nil
}

// suit reports whether coordinates that were read from a file have the sizes that the regression calls for.
func (c *coordinates) suit(r *Regression) bool {
	width := len(r.coefficientNames())
	if !c.Columns.suits(len(r.Names)) || len(c.Shift) != width || len(c.Groups) != len(r.Groups) || !c.Sparse.suit(r.Sparse) ||
		c.DataShares != nil && (len(c.DataShares) != width || len(c.DataSlopes) != width || !r.Family.HasSigma()) ||
		c.RowSpace != nil && (!c.RowSpace.suits(width) || !r.Family.HasSigma()) ||
		!slices.Contains([]int{width, width * (width + 1) / 2, width * width}, len(c.Whitening)) {
		return false
	}
	for k, g := range r.Groups {
		if !c.Groups[k].suits(len(g.Names)) || len(c.Groups[k].Centred) != len(g.Effects()) {
			return false
		}
	}
	return c.SmoothInformation == nil || slices.EqualFunc(c.SmoothInformation, r.Smooths, func(information []float64, s Smooth) bool { return len(information) == columnsOf(s.X) })
}
