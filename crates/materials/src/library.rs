//! The built-in materials. Their data are from refractiveindex.info, by Mikhail Polyanskiy (CC0 1.0).

use anyhow::{Result, bail};

use crate::constants::{Band, Constants};

/// One material's data for one band.
#[derive(Clone, Debug)]
pub struct Material {
    pub name: String,
    pub source: String,
    /// The constants of an isotropic material, or those across a crystal's optic axis.
    pub ordinary: Constants,
    /// The constants along the optic axis of a uniaxial crystal.
    pub extraordinary: Option<Constants>,
}

pub struct Entry {
    pub name: &'static str,
    /// Other names, in lower case and without separators.
    aliases: &'static [&'static str],
    /// The first that covers a band is used for it.
    datasets: &'static [Dataset],
}

struct Dataset {
    source: &'static str,
    ordinary: Data,
    extraordinary: Option<Data>,
}

enum Data {
    /// The parts of [`Constants::Sellmeier`].
    Formula(f64, &'static [(f64, f64)], Band),
    Table(&'static str),
}

impl Entry {
    /// The entry with this name or alias, in any letter case and with any separators.
    pub fn named(name: &str) -> Option<&'static Self> {
        let plain = |name: &str| name.to_lowercase().replace([' ', '_', '-'], "");
        let name = plain(name);
        LIBRARY
            .iter()
            .find(|it| plain(it.name) == name || it.aliases.contains(&name.as_str()))
    }

    /// Fails unless one set of data covers the whole band. Nothing is extrapolated or joined.
    pub fn over(&self, band: Band) -> Result<Material> {
        let materials = self.datasets.iter().map(|dataset| self.material(dataset));
        let mut ranges = Vec::new();
        for material in materials {
            let material = material?;
            if material.ordinary.covers(band) {
                return Ok(material);
            }
            let [low, high] = material.ordinary.range();
            ranges.push(format!("{low} to {high} µm"));
        }
        let asked = match band {
            [shortest, longest] if shortest < longest => format!("{shortest:.4} to {longest:.4}"),
            [only, _] => only.to_string(),
        };
        bail!(
            "{asked} µm is outside the range of the data for {}, which is {}; stay within it, or give a table of your own",
            self.name,
            ranges.join(" or ")
        )
    }

    fn material(&self, dataset: &Dataset) -> Result<Material> {
        Ok(Material {
            name: self.name.to_owned(),
            source: format!("{}. From refractiveindex.info (CC0)", dataset.source),
            ordinary: dataset.ordinary.constants()?,
            extraordinary: dataset
                .extraordinary
                .as_ref()
                .map(Data::constants)
                .transpose()?,
        })
    }
}

impl Data {
    fn constants(&self) -> Result<Constants> {
        match *self {
            Self::Formula(constant, terms, range) => Ok(Constants::Sellmeier {
                constant,
                terms,
                range,
            }),
            // The tables name their unit, so the wavelength decides nothing.
            Self::Table(text) => Constants::from_table(text, 1.0),
        }
    }
}

pub const LIBRARY: &[Entry] = &[
    Entry {
        name: "Si",
        aliases: &["silicon", "csi"],
        datasets: &[
            Dataset {
                source: "H. H. Li, J. Phys. Chem. Ref. Data 9, 561; crystal at 293 K",
                ordinary: Data::Table(include_str!("../data/si_li.csv")),
                extraordinary: None,
            },
            Dataset {
                source: "M. A. Green, Sol. Energy Mater. Sol. Cells 92, 1305 (2008); crystal at 300 K",
                ordinary: Data::Table(include_str!("../data/si_green.csv")),
                extraordinary: None,
            },
        ],
    },
    Entry {
        name: "SiO2",
        aliases: &["silica", "oxide", "fusedsilica", "silicondioxide"],
        datasets: &[Dataset {
            source: "I. H. Malitson, J. Opt. Soc. Am. 55, 1205 (1965); fused silica",
            ordinary: Data::Formula(
                1.0,
                &[
                    (0.6961663, 0.0684043 * 0.0684043),
                    (0.4079426, 0.1162414 * 0.1162414),
                    (0.8974794, 9.896161 * 9.896161),
                ],
                [0.21, 6.7],
            ),
            extraordinary: None,
        }],
    },
    Entry {
        name: "Si3N4",
        aliases: &["sin", "nitride", "siliconnitride"],
        datasets: &[Dataset {
            source: "K. Luke et al., Opt. Lett. 40, 4823 (2015); film",
            ordinary: Data::Formula(
                1.0,
                &[
                    (3.0249, 0.1353406 * 0.1353406),
                    (40314.0, 1239.842 * 1239.842),
                ],
                [0.31, 5.504],
            ),
            extraordinary: None,
        }],
    },
    Entry {
        name: "LiNbO3",
        aliases: &["ln", "lithiumniobate"],
        datasets: &[Dataset {
            source: "D. E. Zelmon, D. L. Small and D. Jundt, J. Opt. Soc. Am. B 14, 3319 (1997); congruent crystal",
            ordinary: Data::Formula(
                1.0,
                &[(2.6734, 0.01764), (1.229, 0.05914), (12.614, 474.6)],
                [0.4, 5.0],
            ),
            extraordinary: Some(Data::Formula(
                1.0,
                &[(2.9804, 0.02047), (0.5981, 0.0666), (8.9543, 416.08)],
                [0.4, 5.0],
            )),
        }],
    },
    Entry {
        name: "InP",
        aliases: &["indiumphosphide"],
        datasets: &[
            Dataset {
                source: "G. D. Pettit and W. J. Turner, J. Appl. Phys. 36, 2081 (1965), in the formula of the Handbook of Optics",
                ordinary: Data::Formula(
                    7.255,
                    &[(2.316, 0.6263 * 0.6263), (2.765, 32.935 * 32.935)],
                    [0.95, 10.0],
                ),
                extraordinary: None,
            },
            Dataset {
                source: "D. E. Aspnes and A. A. Studna, Phys. Rev. B 27, 985 (1983)",
                ordinary: Data::Table(include_str!("../data/inp_aspnes.csv")),
                extraordinary: None,
            },
        ],
    },
    Entry {
        name: "GaAs",
        aliases: &["galliumarsenide"],
        datasets: &[
            Dataset {
                source: "T. Skauli et al., J. Appl. Phys. 94, 6447 (2003)",
                ordinary: Data::Formula(
                    5.372514,
                    &[
                        (5.466742, 0.4431307 * 0.4431307),
                        (0.0242996, 0.8746453 * 0.8746453),
                        (1.957522, 36.9166 * 36.9166),
                    ],
                    [0.97, 17.0],
                ),
                extraordinary: None,
            },
            Dataset {
                source: "K. Papatryfonos et al., AIP Adv. 11, 025327 (2021)",
                ordinary: Data::Table(include_str!("../data/gaas_papatryfonos.csv")),
                extraordinary: None,
            },
        ],
    },
    Entry {
        name: "Ge",
        aliases: &["germanium"],
        datasets: &[
            Dataset {
                source: "J. H. Burnett et al., Proc. SPIE 9974, 99740X (2016)",
                ordinary: Data::Formula(
                    1.0,
                    &[
                        (0.4886331, 1.393959),
                        (14.5142535, 0.1626427),
                        (0.0091224, 752.19),
                    ],
                    [2.0, 14.0],
                ),
                extraordinary: None,
            },
            Dataset {
                source: "T. N. Nunley et al., J. Vac. Sci. Technol. B 34, 061205 (2016); unstrained crystal",
                ordinary: Data::Table(include_str!("../data/ge_nunley.csv")),
                extraordinary: None,
            },
        ],
    },
    Entry {
        name: "Al2O3",
        aliases: &["sapphire"],
        datasets: &[Dataset {
            source: "I. H. Malitson and M. J. Dodge, J. Opt. Soc. Am. 62, 1405 (1972); sapphire",
            ordinary: Data::Formula(
                1.0,
                &[
                    (1.4313493, 0.0726631 * 0.0726631),
                    (0.65054713, 0.1193242 * 0.1193242),
                    (5.3414021, 18.028251 * 18.028251),
                ],
                [0.2, 5.0],
            ),
            extraordinary: Some(Data::Formula(
                1.0,
                &[
                    (1.5039759, 0.0740288 * 0.0740288),
                    (0.55069141, 0.1216529 * 0.1216529),
                    (6.5927379, 20.072248 * 20.072248),
                ],
                [0.2, 5.0],
            )),
        }],
    },
    Entry {
        name: "Al2O3_film",
        aliases: &["alumina"],
        datasets: &[Dataset {
            source: "R. Boidin et al., Ceram. Int. 42, 1177 (2016); amorphous film",
            ordinary: Data::Table(include_str!("../data/al2o3_boidin.csv")),
            extraordinary: None,
        }],
    },
    Entry {
        name: "TiO2",
        aliases: &["titania", "titaniumdioxide"],
        datasets: &[Dataset {
            source: "T. Siefke et al., Adv. Opt. Mater. 4, 1780 (2016); film by atomic layer deposition",
            ordinary: Data::Table(include_str!("../data/tio2_siefke.csv")),
            extraordinary: None,
        }],
    },
    Entry {
        name: "TiO2_rutile",
        aliases: &["rutile"],
        datasets: &[Dataset {
            source: "J. R. Devore, J. Opt. Soc. Am. 41, 416 (1951); rutile",
            ordinary: Data::Formula(
                5.913 - 0.2441 / 0.0803,
                &[(0.2441 / 0.0803, 0.0803)],
                [0.43, 1.53],
            ),
            extraordinary: Some(Data::Formula(
                7.197 - 0.3322 / 0.0843,
                &[(0.3322 / 0.0843, 0.0843)],
                [0.43, 1.53],
            )),
        }],
    },
    Entry {
        name: "AlN",
        aliases: &["aluminiumnitride", "aluminumnitride"],
        datasets: &[Dataset {
            source: "J. Pastrňák and L. Roskovcová, Phys. Status Solidi 14, K5 (1966); crystal",
            ordinary: Data::Formula(
                3.1399,
                &[(1.3786, 0.1715 * 0.1715), (3.861, 15.03 * 15.03)],
                [0.22, 5.0],
            ),
            extraordinary: Some(Data::Formula(
                3.0729,
                &[(1.6173, 0.1746 * 0.1746), (4.139, 15.03 * 15.03)],
                [0.22, 5.0],
            )),
        }],
    },
    Entry {
        name: "Au",
        aliases: &["gold"],
        datasets: &[
            Dataset {
                source: "P. B. Johnson and R. W. Christy, Phys. Rev. B 6, 4370 (1972)",
                ordinary: Data::Table(include_str!("../data/au_johnson.csv")),
                extraordinary: None,
            },
            Dataset {
                source: "R. L. Olmon et al., Phys. Rev. B 86, 235147 (2012); evaporated film",
                ordinary: Data::Table(include_str!("../data/au_olmon.csv")),
                extraordinary: None,
            },
        ],
    },
    Entry {
        name: "Ag",
        aliases: &["silver"],
        datasets: &[
            Dataset {
                source: "P. B. Johnson and R. W. Christy, Phys. Rev. B 6, 4370 (1972)",
                ordinary: Data::Table(include_str!("../data/ag_johnson.csv")),
                extraordinary: None,
            },
            Dataset {
                source: "H. U. Yang et al., Phys. Rev. B 91, 235137 (2015); template-stripped film",
                ordinary: Data::Table(include_str!("../data/ag_yang.csv")),
                extraordinary: None,
            },
        ],
    },
    Entry {
        name: "Al",
        aliases: &["aluminium", "aluminum"],
        datasets: &[Dataset {
            source: "A. D. Rakić, Appl. Opt. 34, 4755 (1995); evaporated film",
            ordinary: Data::Table(include_str!("../data/al_rakic.csv")),
            extraordinary: None,
        }],
    },
    Entry {
        name: "Cu",
        aliases: &["copper"],
        datasets: &[Dataset {
            source: "P. B. Johnson and R. W. Christy, Phys. Rev. B 6, 4370 (1972)",
            ordinary: Data::Table(include_str!("../data/cu_johnson.csv")),
            extraordinary: None,
        }],
    },
    Entry {
        name: "water",
        aliases: &["h2o"],
        datasets: &[Dataset {
            source: "G. M. Hale and M. R. Querry, Appl. Opt. 12, 555 (1973); 25 °C",
            ordinary: Data::Table(include_str!("../data/water_hale.csv")),
            extraordinary: None,
        }],
    },
];
